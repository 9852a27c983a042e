// Makes reloading, going back and clicking twice harmless on a hosted page. The pages work without this.

// The history then has a plain visit, which neither sends a form again nor repeats a notice.
history.replaceState(null, "", location.pathname);

addEventListener("pageshow", (event) => event.persisted && location.reload());

// The second click of a double click may land on the next page, where another button has taken that place.
addEventListener("click", (event) => event.detail > 1 && event.target.closest("button") && event.preventDefault());
