// Subscribing this browser to Web Push. Each function takes { key, owner, worker }:
// the server's public key, the recipient's id, and on another origin the URL of a service worker there.

const OWN_WORKER = new URL("sw.js", import.meta.url);

export function canPush(worker) {
  const isSupported = "serviceWorker" in navigator && "PushManager" in globalThis;
  return isSupported && workerUrl(worker).origin === location.origin;
}

// Asks for permission, so call it from a click. Gives the address to store.
export async function subscribe(options) {
  if ((await Notification.requestPermission()) !== "granted") {
    throw new DOMException("Notifications are blocked in this browser.", "NotAllowedError");
  }
  await subscription(options); // which ends one that is not theirs
  const { key, owner, worker } = options;
  const registration = await navigator.serviceWorker.register(workerUrl(worker), { scope: scopeOf(worker) });
  while (!registration.active) await stateChange(registration.installing ?? registration.waiting);
  const made = await registration.pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: key });
  localStorage.setItem(scopeOf(worker), JSON.stringify([key, owner]));
  return made.toJSON();
}

// This browser's address, or null. One that is somebody else's is ended, so that
// on a shared computer their messages do not pop up for whoever signs in next.
export async function subscription({ key, owner, worker }) {
  const current = await currentSubscription(worker);
  if (current && localStorage.getItem(scopeOf(worker)) === JSON.stringify([key, owner])) return current.toJSON();
  await current?.unsubscribe();
  return null;
}

// Gives the address that has ended, or null. It needs neither a token nor the server.
export async function unsubscribe({ worker } = {}) {
  const current = await currentSubscription(worker);
  const address = current?.toJSON() ?? null;
  await current?.unsubscribe();
  return address;
}

// Takes the pushes that have already come off the screen.
export async function closePushes({ worker }) {
  for (const shown of (await (await registrationOf(worker))?.getNotifications()) ?? []) shown.close();
}

async function currentSubscription(worker) {
  return (await registrationOf(worker))?.pushManager.getSubscription();
}

async function registrationOf(worker) {
  const registration = await navigator.serviceWorker.getRegistration(scopeOf(worker));
  return registration?.scope === scopeOf(worker) ? registration : null;
}

function stateChange(serviceWorker) {
  return new Promise((resolve) => serviceWorker.addEventListener("statechange", resolve, { once: true }));
}

function workerUrl(worker) {
  return worker ? new URL(worker, document.baseURI) : OWN_WORKER;
}

// A scope that holds no page, so that the site's own service worker stays in place.
function scopeOf(worker) {
  return new URL("tactful-push/", workerUrl(worker)).href;
}
