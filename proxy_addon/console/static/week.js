// The weekly grid is a table of checkboxes. This adds painting by dragging, and makes it one stop for the Tab key.
const CELLS_A_DAY = 48;
for (const grid of document.querySelectorAll(".week")) {
  const cells = [...grid.querySelectorAll("input")];
  let anchor = null, before = [];
  const place = (cell) => [Math.floor(cell.value / CELLS_A_DAY), cell.value % CELLS_A_DAY];
  const isBetween = (value, one, other) => Math.min(one, other) <= value && value <= Math.max(one, other);

  const begin = (cell) => { anchor = cell; before = cells.map((one) => one.checked); };
  // The rectangle from the anchor takes the opposite of what the anchor had.
  const paintTo = (end) => {
    const [from, to] = [place(anchor), place(end)];
    for (const cell of cells) {
      const isInside = place(cell).every((value, axis) => isBetween(value, from[axis], to[axis]));
      cell.checked = isInside ? !before[anchor.value] : before[cell.value];
    }
  };

  cells.forEach((cell, number) => { cell.tabIndex = number ? -1 : 0; });
  grid.addEventListener("focusin", (event) => cells.forEach((cell) => { cell.tabIndex = cell === event.target ? 0 : -1; }));

  // A finger scrolls the page, so it only taps.
  grid.addEventListener("pointerdown", (event) => {
    anchor = null;
    if (event.pointerType !== "touch" && cells.includes(event.target)) begin(event.target);
  });
  grid.addEventListener("pointerover", (event) => {
    if (!(anchor && event.buttons === 1 && cells.includes(event.target))) return;
    paintTo(event.target);
    if (event.target === anchor) anchor.checked = before[anchor.value]; // The click that follows will switch it.
  });
  document.addEventListener("pointerup", () => { anchor = null; });

  grid.addEventListener("keydown", (event) => {
    const isUpright = getComputedStyle(grid).gridAutoFlow.includes("column");
    const [across, down] = isUpright ? [CELLS_A_DAY, 1] : [1, CELLS_A_DAY];
    const step = { ArrowLeft: -across, ArrowRight: across, ArrowUp: -down, ArrowDown: down }[event.key];
    const next = step && cells[Number(event.target.value) + step];
    if (event.key !== "Shift" && !(step && event.shiftKey)) anchor = null;
    if (step) event.preventDefault();
    if (!next) return;
    if (event.shiftKey) {
      if (!anchor) begin(event.target);
      paintTo(next);
    }
    next.focus();
  });
}
