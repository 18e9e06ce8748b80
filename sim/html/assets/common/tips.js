// A tip shows a mark's values to the pointer, to the keyboard and to a screen reader.

const tipBox = html("div", { id: "tip", role: "status", hidden: "" });
const tipTexts = new WeakMap();

function hideTip() { tipBox.hidden = true; }

function showTip(text, x, y) {
  tipBox.hidden = false;
  tipBox.textContent = typeof text === "function" ? text() : text;
  const place = (at, size, room) => `${at + size + 20 > room ? Math.max(at - size - 12, 0) : at + 14}px`;
  tipBox.style.left = place(x, tipBox.offsetWidth, innerWidth);
  tipBox.style.top = place(y, tipBox.offsetHeight, innerHeight);
}

function showTipAt(node, text) {
  node.scrollIntoView({ block: "nearest", inline: "nearest" });
  const { left, width, bottom } = node.getBoundingClientRect();
  showTip(text, left + Math.min(width / 2, 200), bottom - 6);
}

// For a mark of a chart, which its arrow keys reach. `text` may be a function.
function withTip(node, text) {
  tipTexts.set(node, text);
  node.classList.add("mark");
  return fill(node, { pointermove: (event) => showTip(text, event.clientX, event.clientY), pointerleave: hideTip }, []);
}

// For anything else, which the Tab key reaches.
function focusableTip(node, text) {
  return fill(withTip(node, text), {
    tabindex: 0, blur: hideTip, focus: () => node.matches(":focus-visible") && showTipAt(node, text),
  }, []);
}

document.addEventListener("keydown", (event) => event.key === "Escape" && hideTip());

// Left and Right go through a chart's marks from left to right, Up and Down to the nearest one that
// way, and Enter clicks.
function walkMarks(frame) {
  let current = null;
  const leave = () => {
    current?.classList.remove("current");
    hideTip();
  };
  const step = (key) => {
    const marks = [...frame.querySelectorAll(".mark")].map((node) => {
      const { x, y, width, height } = node.getBoundingClientRect();
      return { node, x: x + width / 2, y: y + height / 2 };
    }).sort((a, b) => a.x - b.x || a.y - b.y);
    const at = marks.findIndex((mark) => mark.node === current);
    if (key === "End") return marks.at(-1);
    if (key === "Home" || at < 0) return marks[0];
    if (key === "ArrowLeft" || key === "ArrowRight") return marks[at + (key === "ArrowLeft" ? -1 : 1)] ?? marks[at];
    const way = key === "ArrowUp" ? -1 : 1;
    return sortedBy(marks.filter((mark) => way * (mark.y - marks[at].y) > 0.5),
      (mark) => Math.hypot(2 * (mark.x - marks[at].x), mark.y - marks[at].y))[0] ?? marks[at];
  };
  const keydown = (event) => {
    if (event.key === "Enter") current?.dispatchEvent(new MouseEvent("click"));
    if (!/^(Arrow|Home|End)/.test(event.key) || event.altKey) return;
    event.preventDefault();
    leave();
    current = step(event.key)?.node;
    current?.classList.add("current");
    if (current) showTipAt(current, tipTexts.get(current));
  };
  return fill(frame, { tabindex: 0, keydown, blur: leave }, []);
}
