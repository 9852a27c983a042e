// Waiting and trying again.

const LONGEST_PAUSE = { visible: 3000, hidden: 15_000 }; // a visible page must be back before it counts as offline

// Repeats `attempt` until it succeeds or `signal` ends it, with pauses that grow.
export async function persist(attempt, signal) {
  for (let failures = 0; !signal?.aborted; failures++) {
    try {
      return await attempt();
    } catch {
      await pause(Math.min(500 * 2 ** failures, LONGEST_PAUSE[document.visibilityState]));
    }
  }
}

// Pauses are spread, so that a restart causes no stampede. One ends early when the network or the person returns.
export async function pause(milliseconds) {
  const over = new AbortController();
  await new Promise((resolve) => {
    setTimeout(resolve, milliseconds * (0.5 + Math.random()));
    addEventListener("online", resolve, { signal: over.signal });
    document.addEventListener("visibilitychange", () => document.hidden || resolve(), { signal: over.signal });
  });
  over.abort();
}
