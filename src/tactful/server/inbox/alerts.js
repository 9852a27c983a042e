// The ways a browser interrupts: a desktop pop-up, a sound, and Web Push for when no page is open.

import { safeLink } from "./dom.js";
import { canPush, subscribe, subscription, unsubscribe } from "./push.js";

const CHIME_PAUSE = 2000;

export class Alerts {
  trouble = null; // the name of a word that says why switching failed
  #api;
  #push = null;
  #isSubscribed = false;
  #audio;
  #chimedAt = -Infinity;

  async attach(api, me, worker) {
    this.#api = api;
    if (!me.push || !canPush(worker)) return;
    this.#push = { ...me.push, owner: me.id, worker };
    this.#isSubscribed = me.push.endpoints.includes((await subscription(this.#push))?.endpoint);
  }

  // The name of the word for the button, if there is anything to switch.
  get offer() {
    if (this.#isSubscribed) return "alertsOff";
    const permission = globalThis.Notification?.permission;
    return permission === "default" || (permission === "granted" && this.#push) ? "alertsOn" : null;
  }

  async switch(on = !this.#isSubscribed) {
    this.trouble = null;
    try {
      if (!this.#push) return void (on && (await Notification.requestPermission()));
      const address = await (on ? subscribe : unsubscribe)(this.#push);
      const { channel } = this.#push;
      this.#isSubscribed = false;
      if (address) await this.#api.change(on ? "POST" : "DELETE", "addresses", { channel, address });
      this.#isSubscribed = on;
    } catch (error) {
      this.trouble = error.name === "NotAllowedError" ? "blocked" : "failed";
    }
  }

  popUp(item, open) {
    if (globalThis.Notification?.permission !== "granted") return;
    try {
      const shown = new Notification(item.title, { body: item.body ?? "", tag: `tactful-${item.id}`, dir: "auto" });
      shown.onclick = () => {
        window.focus();
        shown.close();
        if (open(item) && safeLink(item.link)) location.assign(safeLink(item.link));
      };
    } catch {
      // Phones allow pop-ups only from a service worker, and get Web Push instead.
    }
  }

  chime() {
    // Before the first click a browser would keep the sound, and play it at some later time.
    if (performance.now() - this.#chimedAt < CHIME_PAUSE || navigator.userActivation?.hasBeenActive === false) return;
    this.#chimedAt = performance.now();
    const audio = (this.#audio ??= new AudioContext());
    [659, 988].forEach((frequency, index) => {
      const start = audio.currentTime + index * 0.11;
      const tone = new OscillatorNode(audio, { frequency });
      const volume = new GainNode(audio, { gain: 0 });
      volume.gain.setValueAtTime(0, start).linearRampToValueAtTime(0.12, start + 0.015);
      volume.gain.exponentialRampToValueAtTime(0.001, start + 0.45);
      tone.connect(volume).connect(audio.destination);
      tone.start(start);
      tone.stop(start + 0.5);
    });
  }
}
