// Keeps what was typed through Back, a reload, a change of language and a new sign-in, and keeps tabs in step.
// A draft lives in this tab's sessionStorage, for one key. Signing out drops the drafts of every tab.
(() => {
  const { page, viewer, answered } = document.body.dataset;
  const tabs = new BroadcastChannel("whytree");
  const isBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
  const NEVER_KEPT = "[type=password], [type=hidden]:not([data-row] *), [type=file], [readonly], button, [name=force], [data-forget]";
  let kept = read();

  function read() {
    try {
      return JSON.parse(sessionStorage.getItem("whytree")) ?? {};
    } catch {
      return {};
    }
  }

  function write() {
    try {
      sessionStorage.setItem("whytree", JSON.stringify(kept));
    } catch {} // Storage may be full or forbidden. The form works without it.
  }

  function forget() {
    kept = {};
    write();
  }

  // Properties of a form are not used, since a control named `action` or `id` would hide them.
  const nameOf = (form) => ["id", "action", "hx-post"].map((each) => form.getAttribute(each)).join(" ");
  const forms = () => [...document.querySelectorAll("main form")];
  const isTicked = (control) => ["checkbox", "radio"].includes(control.type);

  function keyOf(form) {
    return `${nameOf(form)} ${forms().filter((each) => nameOf(each) === nameOf(form)).indexOf(form)}`;
  }

  function controlsByName(form) {
    const found = new Map();
    for (const control of document.querySelectorAll("input[name], select[name], textarea[name]")) {
      if (control.form !== form || control.disabled || control.matches(NEVER_KEPT)) continue;
      found.set(control.name, [...(found.get(control.name) ?? []), control]);
    }
    return found;
  }

  function valuesOf(controls) {
    return controls.flatMap((control) => {
      if (control.options) return [...control.selectedOptions].map((option) => option.value);
      return isTicked(control) && !control.checked ? [] : [control.value];
    });
  }

  function keep(form, only) {
    const drafts = kept.pages?.[page];
    if (!drafts) return;
    const key = keyOf(form), byName = controlsByName(form), earlier = drafts[key] ?? {};
    // Rows come and go, so such a form is kept whole, and rows.js makes its rows again from the names.
    const hasRows = Boolean(form.querySelector("[data-rows]"));
    const draft = (drafts[key] = hasRows ? {} : earlier);
    for (const [name, controls] of byName) if (hasRows || !only || name === only) draft[name] = valuesOf(controls);
    // A value that waits for its control is still part of the whole.
    for (const [name, values] of Object.entries(earlier)) {
      if (name !== only && waiting.has(`${key} ${name}`) && !canTake(byName.get(name), values)) draft[name] = values;
    }
    write();
  }

  function canTake(controls, values) {
    const offers = (select, value) => [...select.options].some((option) => option.value === value);
    return controls?.every((each) => !each.options || values.every((value) => offers(each, value)));
  }

  function put(controls, values) {
    controls.forEach((control, index) => {
      if (isTicked(control)) control.checked = values.includes(control.value);
      else if (control.multiple) for (const option of control.options) option.selected = values.includes(option.value);
      else control.value = values[index] ?? "";
    });
  }

  // A value waits while its control is away, as when another algorithm is chosen, and returns with it.
  const waiting = new Set();

  function restore(isOpening) {
    const changed = [];
    for (const form of forms()) {
      const key = keyOf(form), draft = kept.pages?.[page]?.[key];
      if (!draft) continue;
      if (isOpening) form.dispatchEvent(new CustomEvent("draft:restoring", { bubbles: true, detail: Object.keys(draft) }));
      const byName = controlsByName(form);
      for (const [name, values] of Object.entries(draft)) {
        const controls = byName.get(name), mark = `${key} ${name}`;
        if (!canTake(controls, values)) waiting.add(mark);
        else if (waiting.delete(mark) || isOpening) {
          if (JSON.stringify(valuesOf(controls)) === JSON.stringify(values) && !isBack) continue;
          put(controls, values);
          changed.push(controls[0]);
        }
      }
    }
    for (const control of changed) {
      for (let fold = control; (fold = fold.parentElement?.closest("details")); ) fold.open = true;
      for (const kind of ["input", "change"]) control.dispatchEvent(new CustomEvent(kind, { bubbles: true, detail: { isBack } }));
    }
  }

  function begin() {
    const isReturn = isBack || isReload || kept.isCarried;
    if (kept.viewer !== viewer) kept = { viewer, pages: {} };
    // A fresh visit starts clean, so that one applicant's values never turn up in the next one's form.
    kept.pages[page] = (isReturn && !answered && kept.pages[page]) || {};
    kept.isCarried = false;
    write();
    if (!answered) return restore(true);
    for (const form of forms()) if (form.querySelector("[role=alert]")) keep(form);
  }

  function carry() {
    kept.isCarried = true;
    write();
  }

  for (const kind of ["input", "change"]) {
    document.addEventListener(kind, ({ target }) => target.form && target.name && keep(target.form, target.name));
  }
  document.addEventListener("rows:changed", ({ target }) => keep(target.closest("form")));
  document.addEventListener("DOMContentLoaded", viewer ? begin : carry);
  document.addEventListener("htmx:afterSettle", () => restore(false));
  document.addEventListener("click", ({ target }) => target.closest(".account a[lang]") && carry());
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

  // Tabs share one session. Each page that opens tells the others whose it is.
  document.getElementById("sign-out")?.addEventListener("submit", () => {
    forget();
    tabs.postMessage({ hasLeft: true });
  });
  tabs.onmessage = ({ data }) => {
    if (data.hasLeft) {
      forget();
      if (viewer) document.getElementById("main").replaceChildren();
    }
    const isStale = Boolean(viewer) && data.viewer !== viewer;
    document.getElementById("page-stale").hidden = !isStale;
    if (isStale || !data.token) return;
    for (const control of document.querySelectorAll("[name=csrf_token]")) control.value = data.token;
    document.body.setAttribute("hx-headers", JSON.stringify({ "X-CSRF-Token": data.token }));
  };
  document.querySelector("#page-stale a").addEventListener("click", carry);
  if (viewer || document.querySelector("[type=password]")) {
    tabs.postMessage({ viewer, token: JSON.parse(document.body.getAttribute("hx-headers"))["X-CSRF-Token"] });
  }
})();
