// The part of an inbox that the open list shows.

const PAGE = 20;
const LARGEST_PAGE = 1000;

export class Listing {
  filter = { topic: null, showsHidden: false, archived: false, thread: null }; // `thread` is any item of one
  isGrouped = true;
  items = null; // until they have been loaded
  hasMore = false;
  #wanted = 0; // none while the list is closed
  #api;

  constructor(api) {
    this.#api = api;
  }

  // Whoever picks a topic by name wants to see it, hidden or not.
  get includesHidden() {
    return this.filter.showsHidden || this.filter.topic !== null;
  }

  open() {
    this.#wanted = PAGE;
  }

  close() {
    this.#wanted = 0;
    if (this.filter.thread) this.narrow({ thread: null });
  }

  narrow(change) {
    Object.assign(this, { filter: { ...this.filter, ...change }, items: null, hasMore: false });
    this.#wanted &&= PAGE;
  }

  group(isGrouped) {
    this.isGrouped = isGrouped;
    this.narrow({ thread: null });
  }

  extend(count = PAGE) {
    if (this.#wanted) this.#wanted += count;
  }

  async load() {
    if (!this.#wanted) return;
    const { filter } = this;
    const query = { ...this.#query(), group_by: this.isGrouped && !filter.thread ? "thread" : null };
    const { items, hasMore } = await collect(this.#api, query, this.#wanted, (item) => isIn(filter.thread, item));
    if (filter === this.filter) Object.assign(this, { items, hasMore });
  }

  // Marks go by id. One by topic or thread would also stop the emails of what never shows in the inbox,
  // and reach a thread of the same name that has another tenant or none.
  async unreadIds() {
    const isShown = (item) => isIn(this.filter.thread, item);
    const { items } = await collect(this.#api, { ...this.#query(), unread: true }, Infinity, isShown);
    return items.map((item) => item.id);
  }

  // The notifications that a row stands for, without those that came after it was drawn.
  async idsOf(row, query) {
    const isMember = (item) => isIn(row, item) && Date.parse(item.created_at) <= Date.parse(row.created_at);
    const { items } = await collect(this.#api, { ...this.#query(row), ...query }, Infinity, isMember);
    return items.map((item) => item.id);
  }

  #query(thread = this.filter.thread) {
    const { topic, archived } = this.filter;
    return { topic, archived: archived || null, include_hidden: this.includesHidden, thread: thread?.thread };
  }
}

// Reads pages until `count` items have matched.
async function collect(api, query, count, matches) {
  const items = [];
  let cursor;
  while (items.length < count && cursor !== null) {
    const page = await api.inbox({ ...query, cursor, limit: Math.min(count - items.length, LARGEST_PAGE) });
    items.push(...page.items.filter(matches));
    cursor = page.cursor;
  }
  return { items, hasMore: cursor !== null };
}

function isIn(thread, item) {
  return !thread || (item.thread === thread.thread && item.tenant === thread.tenant);
}
