// Types for <tactful-inbox>. Save this file in your project.
// Importing from it adds the element and its events to the DOM's types.

export interface Action {
  label: string;
  link: string;
}

export interface Actor {
  id: string;
  name: string | null;
  avatar_url: string | null;
}

/** A notification. Times are in ISO 8601. */
export interface InboxItem {
  id: string;
  topic: string;
  key: string | null;
  thread: string | null;
  title: string;
  body: string | null;
  link: string | null;
  severity: "info" | "warning" | "critical";
  actor: string | null;
  data: Record<string, unknown>;
  created_at: string;
  read_at: string | null;
  pinned: boolean;
  tenant: string | null;
  actions: Action[];
  actor_name: string | null;
  actor_avatar_url: string | null;
  ack_url: string | null;
  /** Set while the event waits to be acknowledged. */
  can_acknowledge: boolean;
  archived_at: string | null;
  /** This and the next three describe the whole thread, where the item stands for one. */
  count: number;
  unread_count: number;
  actors: Actor[];
  actor_count: number;
}

export interface Arrival {
  item: InboxItem;
  /** Null for what only pops up or sounds. */
  inbox: "shown" | "hidden" | null;
  desktop: boolean;
  sound: boolean;
}

export type Status = "off" | "connecting" | "live" | "lost" | "expired";

/** By the names in /inbox/words.js. A word with a number may list its plural forms. */
export type Words = Record<string, string | Partial<Record<Intl.LDMLPluralRule, string>>>;

export interface TactfulInboxEventMap {
  /** Set a new token. It is raised again until one works. */
  "tactful-expired": CustomEvent<null>;
  "tactful-status": CustomEvent<{ status: Status }>;
  "tactful-unread": CustomEvent<{ unread: number }>;
  /** `preventDefault()` stops the pop-up and the sound. */
  "tactful-notification": CustomEvent<Arrival>;
  /** `preventDefault()` leaves `item.link` to your router. */
  "tactful-open": CustomEvent<{ item: InboxItem }>;
  /** `preventDefault()` leaves `action.link` to your router. */
  "tactful-action": CustomEvent<{ item: InboxItem; action: Action }>;
}

export interface TactfulInboxAttributes {
  token?: string;
  banner?: string;
  "group-by"?: "thread" | "none";
  "service-worker"?: string;
}

export interface TactfulInbox extends HTMLElement {
  token: string | null;
  words: Words | undefined;
  readonly unread: number;
  readonly status: Status;
  /** Ends Web Push in this browser, with or without a valid token. It rejects if the browser could not. */
  unsubscribe(): Promise<void>;
}

declare global {
  interface HTMLElementTagNameMap {
    "tactful-inbox": TactfulInbox;
  }
  // The events bubble, so any element, the document and the window can listen to them.
  interface GlobalEventHandlersEventMap extends TactfulInboxEventMap {}
}
