// The flame graph of a profile: zooming, searching, and comparing ranks. It makes no markup from text.
"use strict";

{
  const ROW = 19;
  const NARROWEST = 0.002;
  const KINDS = ["native", "python", "own", "wait", "thread"];
  const [flame, shown, against, cpuTime, allThreads, finder, found, hint] =
    ["", "-of", "-against", "-cpu", "-all", "-search", "-found", "-hint"].map((part) =>
      document.getElementById(`flame${part}`));
  const { frames, ranks, stacks } = JSON.parse(flame.dataset.profile);
  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  const newNode = (frame, parent) => ({ frame, parent, time: 0, compared: 0, children: new Map() });
  let root;
  let zoomed;

  // Threads of one name go together, as the workers of a pool and the main threads of all ranks.
  function add(side, [, thread, , wall, cpu, path]) {
    const time = cpuTime.checked ? cpu : wall;
    const name = thread.replace(/\d+/g, "N");
    let node = root;
    node[side] += time;
    for (const key of [name, ...path]) {
      if (!node.children.has(key)) node.children.set(key, newNode(key === name ? [name, "", 4] : frames[key], node));
      node = node.children.get(key);
      node[side] += time;
    }
  }

  function build() {
    const hasRanks = ranks.includes(true);
    const isShown = (process) =>
      shown.value === "all" ? !hasRanks || ranks[process] || allThreads.checked : process === +shown.value;
    const isCompared = (process) =>
      against.value === "others" ? !isShown(process) && ranks[process] === hasRanks : process === +against.value;
    root = zoomed = newNode(["all", "", 4], null);
    for (const stack of stacks) {
      if (!stack[2] && !allThreads.checked && !cpuTime.checked) continue;
      if (isShown(stack[0])) add("time", stack);
      if (isCompared(stack[0])) add("compared", stack);
    }
    hint.textContent = "Callers are above what they call. Click a frame to zoom in, and one above it to zoom out." +
      (root.compared ? " Red takes a larger share of the time than in the comparison, and blue a smaller one." : "");
    draw();
  }

  const wanted = () => finder.value.trim().toLowerCase();
  const isFound = ({ frame: [name, file] }) => wanted() !== "" && `${name} ${file}`.toLowerCase().includes(wanted());
  const timeFound = (node) =>
    isFound(node) ? node.time : [...node.children.values()].reduce((sum, child) => sum + timeFound(child), 0);

  function boxOf(node, depth, left, width) {
    const [name, file, kind] = node.frame;
    const share = node.time / root.time;
    const box = document.createElement("button");
    box.className = `flame ${KINDS[kind]}${isFound(node) ? " match" : ""}`;
    box.textContent = name === "??" ? file : name;
    box.title = `${name}${file && ` (${file})`}: ${percent(share)}, ${(node.time / 1e6).toFixed(2)} s`;
    Object.assign(box.style, { top: `${depth * ROW}px`, left: percent(left), width: percent(width) });
    if (root.compared) {
      const other = node.compared / root.compared;
      const change = (share - other) / Math.max(share, other);
      box.title += `, against ${percent(other)}`;
      box.style.background = `hsl(${change > 0 ? 5 : 210} ${percent(Math.abs(change))} ${88 - 18 * Math.abs(change)}%)`;
    }
    box.addEventListener("click", () => {
      zoomed = node;
      draw();
    });
    return box;
  }

  function draw() {
    const boxes = [];
    const callers = [];
    for (let node = zoomed.parent; node; node = node.parent) callers.unshift(node);
    callers.forEach((node, depth) => boxes.push(boxOf(node, depth, 0, 1)));
    let rows = 0;
    const place = (node, depth, left) => {
      const width = node.time / zoomed.time;
      if (!(width >= NARROWEST)) return;
      boxes.push(boxOf(node, depth, left, width));
      rows = Math.max(rows, depth + 1);
      for (const child of [...node.children.values()].sort((a, b) => b.time - a.time)) {
        place(child, depth + 1, left);
        left += child.time / zoomed.time;
      }
    };
    place(zoomed, callers.length, 0);
    flame.replaceChildren(...boxes);
    flame.style.height = `${rows * ROW}px`;
    found.value = wanted() && root.time ? `${percent(timeFound(root) / root.time)} of the time` : "";
  }

  for (const control of [shown, against, cpuTime, allThreads]) control.addEventListener("change", build);
  finder.addEventListener("input", draw);
  finder.addEventListener("keydown", (event) => event.stopPropagation());
  build();
}
