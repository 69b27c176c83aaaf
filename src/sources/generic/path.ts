import { InputError, quote } from '../../model/errors.js';
import { isMapping } from '../../model/json.js';

export type Path = string[];

/** Reads `data.vm.name`. JSONPath's `$.`, `[0]` and `[*]` are understood too. */
export function parsePath(text: string): Path {
  const steps = text
    .trim()
    .replace(/\[\*?\]/g, '')
    .replace(/\[(\d+)\]/g, '.$1')
    .replace(/^\$?\./, '')
    .split('.');
  if (steps.every((step) => /^[^[\]*]+$/.test(step))) return steps;
  throw new InputError(`${quote(text)} is not a path such as data.vm.name or data.nics[0].address`);
}

/** What lies at the end of a path. In a list, a number picks one item, and any other step is taken in each. */
export function follow(value: unknown, path: Path): unknown {
  const [step, ...rest] = path;
  if (step === undefined) return value;
  if (Array.isArray(value)) {
    if (/^\d+$/.test(step)) return follow(value[Number(step)], rest);
    const found = value.flatMap((item) => follow(item, path) ?? []);
    return found.length > 1 ? found : found[0];
  }
  if (!isMapping(value)) return undefined;

  // A key may hold dots itself, as labels do.
  for (let steps = 1; steps <= path.length; steps++) {
    const key = path.slice(0, steps).join('.');
    const found = Object.hasOwn(value, key) ? follow(value[key], path.slice(steps)) : undefined;
    if (found !== undefined) return found;
  }
  return undefined;
}
