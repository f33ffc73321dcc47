// Has the form drawn again after a choice that changes what it offers, and loses nothing that was typed meanwhile.
(() => {
  const form = document.getElementById("training"), redraw = document.getElementById("redraw");
  if (!form) return;
  const notice = document.getElementById("not-redrawn");
  const contents = () => String(new URLSearchParams(new FormData(form)));
  const ask = () => htmx.trigger(redraw, "redraw");
  let sent, unfolded = [];

  form.addEventListener("change", ({ target }) => "redraws" in target.dataset && ask());
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.target.type !== "search") return;
    event.preventDefault();
    ask();
  });
  form.addEventListener("htmx:beforeRequest", () => (sent = contents()));
  form.addEventListener("htmx:beforeSwap", ({ detail }) => {
    const isStale = contents() !== sent;
    notice.hidden = !detail.isError;
    if (detail.isError) notice.textContent = new DOMParser().parseFromString(detail.serverResponse, "text/html").body.textContent;
    else if (isStale) setTimeout(ask);
    detail.shouldSwap = !detail.isError && !isStale;
    unfolded = [...form.querySelectorAll("details[open]")].map((fold) => fold.id);
  });
  form.addEventListener("htmx:afterSwap", () => {
    for (const fold of form.querySelectorAll("details")) fold.open ||= unfolded.includes(fold.id);
  });
})();
