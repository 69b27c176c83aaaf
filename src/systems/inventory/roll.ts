import type { LivingMachine } from '../../contracts/inventory.js';

/** One whole listing, indexed, so that a burst of questions costs one pass over it. */
export class Roll {
  readonly nameless: LivingMachine[] = [];
  readonly #byId = new Map<string, LivingMachine>();
  readonly #byName = new Map<string, LivingMachine[]>();

  constructor(readonly machines: readonly LivingMachine[]) {
    for (const machine of machines) {
      const { name, instanceId } = machine;
      if (instanceId !== undefined) this.#byId.set(instanceId.toLowerCase(), machine);
      if (name === undefined) this.nameless.push(machine);
      else if (this.#byName.has(name)) this.#byName.get(name)?.push(machine);
      else this.#byName.set(name, [machine]);
    }
  }

  /** In any case, since tools disagree on that of UUIDs and of Azure's paths. */
  withId(instanceId: string): LivingMachine | undefined {
    return this.#byId.get(instanceId.toLowerCase());
  }

  named(name: string): readonly LivingMachine[] {
    return this.#byName.get(name) ?? [];
  }
}
