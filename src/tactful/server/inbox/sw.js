// Shows Web Push messages, which come in the Declarative Web Push shape, and opens their links.

self.addEventListener("install", () => self.skipWaiting());

self.addEventListener("push", (event) => {
  if (event.notification) return; // this browser has read the payload, and shows it by itself
  const { title, body, navigate, lang, tag, renotify, actions = [] } = event.data.json().notification;
  const buttons = actions.map(({ action, title }) => ({ action, title }));
  const options = { body: body ?? "", lang, tag, renotify, dir: "auto", actions: buttons, data: { navigate, actions } };
  event.waitUntil(self.registration.showNotification(title, options));
});

self.addEventListener("notificationclick", (event) => {
  const { data } = event.notification;
  const clicked = data?.actions?.find(({ action }) => action === event.action) ?? data;
  event.notification.close();
  event.waitUntil(visit(new URL(clicked?.navigate ?? "/", self.location.origin)));
});

async function visit(url) {
  if (!["https:", "http:"].includes(url.protocol)) return;
  const pages = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  await (pages.find((page) => page.url === url.href)?.focus() ?? self.clients.openWindow(url));
}
