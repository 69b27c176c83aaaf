import type { Inventory, LivingMachine } from '../../contracts/inventory.js';
import { messageOf } from '../../model/errors.js';
import { areComparableIds } from '../../model/ids.js';

/** The sweep must not go on. Nothing has been changed. */
export class SweepError extends Error {
  override name = 'SweepError';
}

/** The living machines of all the inventories together. */
export class Fleet {
  readonly byName = new Map<string, LivingMachine[]>();
  private readonly byAddress = new Map<string, LivingMachine>();
  private readonly byId = new Map<string, LivingMachine>();
  private readonly sharers = new Map<LivingMachine, string>();
  /** Of the machines with no name, one of each kind. */
  private readonly unnamed: { id: string; hasAddress: boolean }[] = [];

  private constructor(
    /** The inventories' names, for evidence. */
    readonly sources: string,
    machines: LivingMachine[],
    /** When the oldest list was written. Infinity if all were made just now. */
    readonly writtenAt: number,
  ) {
    for (const machine of machines) {
      const { name, instanceId, addresses } = machine;
      if (name !== undefined) this.byName.set(name, this.byName.get(name)?.concat(machine) ?? [machine]);
      if (instanceId !== undefined) this.byId.set(instanceId.toLowerCase(), machine);
      for (const address of addresses) {
        const other = this.byAddress.get(address);
        if (other?.name !== undefined && name !== undefined && other.name !== name)
          this.sharers.set(other, name).set(machine, other.name);
        // One with no name spares whoever has its address, and so must not be hidden.
        if (!other || name === undefined) this.byAddress.set(address, machine);
      }
      if (name === undefined && instanceId !== undefined) this.noteUnnamed(instanceId, addresses.length > 0);
    }
  }

  static async list(inventories: Map<string, Inventory>): Promise<Fleet> {
    const reading = [...inventories].map(async ([name, inventory]) => {
      const fail = (error: unknown): never => {
        throw new SweepError(`the inventory ${name} failed: ${messageOf(error)}`);
      };
      // The time first, so that a list that is replaced in between counts as the older.
      const writtenAt = (await inventory.writtenAt?.().catch(fail)) ?? Number.POSITIVE_INFINITY;
      const machines = await inventory.list().catch(fail);
      if (machines.length === 0) throw new SweepError(`the inventory ${name} is empty`);
      return { machines, writtenAt };
    });
    const lists = await Promise.all(reading);
    return new Fleet(
      [...inventories.keys()].join(' or '),
      lists.flatMap(({ machines }) => machines),
      Math.min(...lists.map(({ writtenAt }) => writtenAt)),
    );
  }

  withId(instanceId: string): LivingMachine | undefined {
    return this.byId.get(instanceId.toLowerCase());
  }

  withAddress(address: string): LivingMachine | undefined {
    return this.byAddress.get(address);
  }

  /** Another host that is listed at one of its addresses. */
  sharerOf(machine: LivingMachine): string | undefined {
    return this.sharers.get(machine);
  }

  /** The id of a machine with no name that these ids and addresses cannot be compared with, and so do not rule out. */
  unnamedThatMayBe(ids: string[], addresses: string[]): string | undefined {
    return this.unnamed.find(
      ({ id, hasAddress }) =>
        !(hasAddress && addresses.length > 0) && !ids.some((other) => areComparableIds(other, id)),
    )?.id;
  }

  private noteUnnamed(id: string, hasAddress: boolean): void {
    const isKnown = this.unnamed.some(
      (kind) => kind.hasAddress === hasAddress && areComparableIds(kind.id, id),
    );
    if (!isKnown) this.unnamed.push({ id, hasAddress });
  }
}
