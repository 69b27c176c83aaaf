import type { Inventory, LivingMachine } from '../../contracts/inventory.js';
import { messageOf } from '../../model/errors.js';

/** The sweep must not go on. Nothing has been changed. */
export class SweepError extends Error {
  override name = 'SweepError';
}

/** The living machines of all the inventories together. */
export class Fleet {
  readonly byName = new Map<string, LivingMachine[]>();
  private readonly byAddress = new Map<string, LivingMachine>();
  private readonly byId = new Map<string, LivingMachine>();

  private constructor(
    /** The inventories' names, for evidence. */
    readonly sources: string,
    machines: LivingMachine[],
  ) {
    for (const machine of machines) {
      const { name, instanceId, addresses } = machine;
      if (name !== undefined) this.byName.set(name, this.byName.get(name)?.concat(machine) ?? [machine]);
      if (instanceId !== undefined) this.byId.set(instanceId.toLowerCase(), machine);
      for (const address of addresses) this.byAddress.set(address, machine);
    }
  }

  static async list(inventories: Map<string, Inventory>): Promise<Fleet> {
    const lists = [...inventories].map(async ([name, inventory]) => {
      const machines = await inventory.list().catch((error: unknown) => {
        throw new SweepError(`the inventory ${name} failed: ${messageOf(error)}`);
      });
      if (machines.length === 0) throw new SweepError(`the inventory ${name} is empty`);
      return machines;
    });
    return new Fleet([...inventories.keys()].join(' or '), (await Promise.all(lists)).flat());
  }

  withId(instanceId: string): LivingMachine | undefined {
    return this.byId.get(instanceId.toLowerCase());
  }

  withAddress(address: string): LivingMachine | undefined {
    return this.byAddress.get(address);
  }
}
