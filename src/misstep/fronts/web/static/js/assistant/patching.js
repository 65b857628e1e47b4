// Makes an element match a newer drawing of itself by the least change, so that folds, focus and selection stay.
const sameKind = (one, other) => one.nodeName === other.nodeName && one.id === other.id;

export function patch(shown, fresh) {
  if (shown.nodeType === Node.TEXT_NODE) return patchText(shown, fresh.data);
  if (shown.isEqualNode(fresh)) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  patchChildren(shown, [...fresh.childNodes]);
}

function patchText(shown, text) {
  let same = 0;
  while (same < shown.length && shown.data[same] === text[same]) same += 1;
  if (shown.data !== text) shown.replaceData(same, shown.length - same, text.slice(same));
}

function patchChildren(parent, children) {
  let next = parent.firstChild;
  for (const child of children) {
    const twin = child.id ? [...parent.children].find((one) => sameKind(one, child)) : next;
    if (twin && sameKind(twin, child)) {
      next = removeUpTo(next, twin).nextSibling;
      patch(twin, child);
    } else parent.insertBefore(child, next);
  }
  removeUpTo(next, null);
}

function removeUpTo(first, end) {
  for (let node = first; node && node !== end; ) {
    const gone = node;
    node = node.nextSibling;
    gone.remove();
  }
  return end;
}
