// Keeps labels from covering one another. A box is [left, top, right, bottom].

export const around = ({ x, y }, width, height) => [x - width / 2, y - height / 2, x + width / 2, y + height / 2];

export const isFree = (taken, ...boxes) =>
  !boxes.some((a) => taken.some((b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3]));

/** Takes the boxes if all are free, and tells whether they were. */
export const claim = (taken, ...boxes) => isFree(taken, ...boxes) && taken.push(...boxes) > 0;
