// Shows Web Push messages, which come in the Declarative Web Push shape, and opens their links.

self.addEventListener("install", () => self.skipWaiting());

self.addEventListener("push", (event) => {
  if (event.notification) return; // this browser has read the payload, and shows it by itself
  const { title, body, navigate, lang, tag } = event.data.json().notification;
  const options = { body: body ?? "", lang, tag, dir: "auto", data: { navigate } };
  event.waitUntil(self.registration.showNotification(title, options));
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(visit(new URL(event.notification.data?.navigate ?? "/", self.location.origin)));
});

async function visit(url) {
  if (!["https:", "http:"].includes(url.protocol)) return;
  const pages = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  await (pages.find((page) => page.url === url.href)?.focus() ?? self.clients.openWindow(url));
}
