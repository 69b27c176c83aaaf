export function chunksOf<T>(items: readonly T[], size: number): T[][] {
  const count = Math.ceil(items.length / size);
  return Array.from({ length: count }, (_, index) => items.slice(index * size, (index + 1) * size));
}
/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Without repeats. Most lists are too short to have any, and are given back as they are. */
export function distinct<Item>(items: Item[]): Item[] {
  return items.length < 2 ? items : [...new Set(items)];
}

/** For code that runs for each host. `Array.prototype.flatMap` goes through V8's runtime for each element. */
export function flatMap<Item, Part>(
  items: readonly Item[],
  partsOf: (item: Item, index: number) => readonly Part[],
): Part[] {
  // Most lists have one item. A copy takes only the room that it needs, where a push reserves room for 17.
  if (items.length === 1) return partsOf(items[0] as Item, 0).slice();
  const all: Part[] = [];
  for (let index = 0; index < items.length; index++) {
    const parts = partsOf(items[index] as Item, index);
    for (let at = 0; at < parts.length; at++) all.push(parts[at] as Part);
  }
  return all;
}
