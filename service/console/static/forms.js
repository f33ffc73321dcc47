// What every form and request does: asks first, is sent once, says that it failed, and drops a mended mark.
(() => {
  const byId = (id) => document.getElementById(id);
  const CONTROLS = "input:not([type=hidden]), select, textarea";

  // Sending. The server acts once whatever happens here, but only its first answer can show a key's secret.
  const STUCK_AFTER_MS = 15_000; // A download, or a load that was stopped, leaves the page where it is.
  let sending = null;

  function release() {
    clearTimeout(sending?.timer);
    sending?.form.removeAttribute("aria-busy");
    sending = null;
  }

  document.addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    const question = submitter?.dataset.confirm ?? form.dataset.confirm;
    const isRepeat = sending?.form === form && sending.submitter === submitter;
    if (!isRepeat && (!question || confirm(question))) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }, true);
  addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
    if (!navigator.onLine && !["localhost", "127.0.0.1", "[::1]"].includes(location.hostname)) {
      event.preventDefault();
      return fail(form, () => form.requestSubmit(submitter));
    }
    if (form.hasAttribute("target")) return;
    release();
    form.setAttribute("aria-busy", true);
    sending = { form, submitter, timer: setTimeout(release, STUCK_AFTER_MS) };
  });
  document.addEventListener("input", release, true);
  addEventListener("keydown", ({ key }) => key === "Escape" && release());
  addEventListener("pageshow", release);

  // Failures. Each is kept by the element that asked, until that is answered or is gone.
  const failures = new Map();

  function showFailures() {
    for (const source of failures.keys()) if (!source.isConnected) failures.delete(source);
    const notice = byId("request-failed");
    notice.hidden = !failures.size;
    notice.firstElementChild.textContent = failures.size ? [...failures.values()].at(-1).reason || notice.dataset.reason : "";
  }

  function fail(source, retry, reason) {
    failures.set(source, { retry, reason });
    showFailures();
  }

  function failRequest({ requestConfig: { elt: source, verb, path, triggeringEvent }, target }, reason) {
    const button = triggeringEvent?.submitter, values = button?.name ? { [button.name]: button.value } : {};
    fail(source, () => htmx.ajax(verb, path, { source, target, values }).catch(() => {}), reason);
  }

  document.addEventListener("htmx:sendError", ({ detail }) => failRequest(detail));
  document.addEventListener("htmx:timeout", ({ detail }) => failRequest(detail));
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    const { xhr, target, requestConfig: { elt: source } } = detail;
    failures.delete(source);
    if (xhr.status >= 400) {
      const answer = new DOMParser().parseFromString(xhr.responseText, "text/html");
      const reason = answer.querySelector(".note.error")?.textContent.trim();
      const selector = source.closest("[hx-select]")?.getAttribute("hx-select");
      const isExpected = answer.querySelector(selector ?? CONTROLS);
      // Neither a proxy's page nor a bare refusal may take the place of what was typed.
      if (xhr.status >= 500 || xhr.status === 429 || (!isExpected && target.querySelector(CONTROLS))) {
        detail.shouldSwap = false;
        failRequest(detail, reason);
      }
    }
    showFailures();
  });
  document.addEventListener("htmx:afterSettle", showFailures);
  byId("request-failed").querySelector("button").addEventListener("click", () => {
    const retries = [...failures.values()];
    failures.clear();
    showFailures();
    for (const { retry } of retries) retry();
  });

  // Marks. Only the server can say whether the new value is right, so a mark goes with the value that earned it.
  document.addEventListener("input", ({ target: control }) => {
    const marked = control.closest("[aria-invalid], fieldset[aria-describedby]");
    if (!marked) return;
    marked.removeAttribute("aria-invalid");
    for (const id of marked.getAttribute("aria-describedby")?.split(" ") ?? []) {
      const about = byId(id);
      if (!about?.matches(".field-error")) continue;
      Object.assign(about, { className: "hint", textContent: about.dataset.hint ?? "", hidden: !about.dataset.hint });
    }
    if (!control.form?.querySelector(".field-error")) control.form?.querySelector("[data-see-marks]")?.remove();
  });

  const marks = [...document.querySelectorAll("[aria-invalid]")];
  for (const mark of marks) for (let fold = mark; (fold = fold.parentElement.closest("details")); ) fold.open = true;
  marks[0]?.focus();
})();
