// The box in a queue's heading ticks every row, and the button waits for a tick.
const form = document.querySelector("#batch");
if (form) {
  const all = form.querySelector("#tick-all");
  const boxes = [...form.querySelectorAll("[name=decision]")];
  const show = () => {
    all.checked = boxes.every((box) => box.checked);
    form.querySelector("button").disabled = !boxes.some((box) => box.checked);
  };
  form.addEventListener("change", (event) => {
    if (event.target === all) for (const box of boxes) box.checked = all.checked;
    show();
  });
  addEventListener("pageshow", show);
  show();
}
