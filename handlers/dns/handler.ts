import type { Finding } from '../../src/contracts/finding.js';
import type {
  AddressPlan,
  AddressRecords,
  Clue,
  Context,
  FoundEntries,
  FoundNames,
  Handler,
  HostView,
  SoughtHost,
  SystemEntry,
} from '../../src/contracts/handler.js';
import type { Endpoint } from '../../src/model/addresses.js';
import { flatMap } from '../../src/model/lists.js';
import type { CheckedType, DnsProvider } from '../../src/systems/dns/provider.js';
import { bystander, type DnsChange, nameIn } from './changes.js';
import { Editor } from './editor.js';
import { DnsFinder } from './find.js';
import {
  addressesInSets,
  aliasSetsIn,
  isDivided,
  type Part,
  planAddresses,
  planCompanions,
} from './forward.js';
import { type AddressIntent, type AddressPolicy, intentOf } from './intent.js';
import { DnsLeftovers, type LeftoverOptions } from './leftovers/leftovers.js';
import { hostWithNamedAddresses, mayPublish, withNamedAddresses } from './networks.js';
import { DnsRestorer, withSiblings } from './restore.js';
import { findPointer, type Pointer, planPointerClaim, planPointerRemoval } from './reverse.js';
import { surveyZones } from './survey/survey.js';
import {
  awaitedSpread,
  checkVerifier,
  findLag,
  findSpread,
  mayEnd,
  type Verifier,
  verifierAt,
  whyUnproven,
} from './verify.js';
import { isReverseZone } from './zones.js';

export interface DnsOptions extends AddressPolicy, LeftoverOptions {
  alsoRemove?: CheckedType[];
  ttl: number;
  verifyWith: Endpoint[];
}

export class DnsHandler implements Handler<DnsChange> {
  readonly concurrency: number | undefined;
  readonly restore: DnsRestorer;
  readonly addressRecords: AddressRecords;
  private readonly editor: Editor;
  private readonly leftovers: DnsLeftovers;
  private readonly finder: DnsFinder;
  private readonly verifiers: Verifier[];
  /** The types that go from a name with its last address. */
  private readonly companions: CheckedType[];
  private readonly forwardTypes: CheckedType[];

  constructor(
    private readonly provider: DnsProvider,
    private readonly options: DnsOptions,
  ) {
    this.concurrency = provider.concurrency;
    this.restore = new DnsRestorer(provider, options);
    this.editor = new Editor(provider);
    this.leftovers = new DnsLeftovers(provider, options);
    this.finder = new DnsFinder(provider, options.zones, this.leftovers.listings);
    this.companions = ['SSHFP', ...(options.alsoRemove ?? [])];
    this.forwardTypes = ['A', 'AAAA', ...this.companions];
    this.verifiers = options.verifyWith.map((server) => verifierAt(server, provider));
    this.addressRecords = {
      expects: (name, addresses) => this.expects(name, addresses),
      provesBirths: this.verifiers.length > 0,
      findLeftovers: (hosts, context) => this.leftovers.find(hosts, this.withNamedAddresses(context)),
      announcedAmong: (removals, holders) => this.restore.announcedAmong(removals, holders),
    };
  }

  plan(host: HostView, context: Context): Promise<AddressPlan<DnsChange>> {
    return this.planFor(hostWithNamedAddresses(host, this.options), this.withNamedAddresses(context));
  }

  private async planFor(host: HostView, context: Context): Promise<AddressPlan<DnsChange>> {
    if (host.work.kind === 'leftovers') return this.leftovers.plan(host, host.work.addresses, context);
    const place = this.options.zones.placeOf(host.name);
    if (!place) return { changes: [], skip: 'the name is in none of the configured zones' };
    if (place.name === place.zone) return { changes: [], skip: "the name is a zone's apex" };
    const awaited = this.provider.spreadOf && (await awaitedSpread(this.provider, host.journalled));
    if (awaited) return { changes: [], later: awaited };

    const pointersAhead = this.findPointersAhead(host);
    const found = await this.provider.lookUp(place.zone, place.name, this.forwardTypes);
    if (found.kind === 'delegated') {
      return { changes: [], skip: `the name belongs to ${found.zone}, which is not a configured zone` };
    }
    if (found.kind === 'alias') {
      const left = [bystander(place, 'CNAME', found.target, 'aliases are never touched')];
      return { changes: [], left, skip: `the name is an alias for ${found.target}` };
    }

    const { sets, reserved } = found;
    if (reserved) return { changes: [], skip: reserved };
    const present = addressesInSets(sets);
    const aliasSets = aliasSetsIn(place, sets);
    if (aliasSets.length > 0 && present.length === 0 && host.journalled.length === 0) {
      return { changes: [], left: aliasSets, skip: 'the name is an alias set' };
    }

    const intent = intentOf(host, present, this.options, (address) => isDivided(sets, address));
    const finding = [...intent.unwanted, ...intent.wanted].map(
      (address) => pointersAhead.get(address) ?? findPointer(address, this.options.zones, this.provider),
    );
    const pointers = (await Promise.all(finding)).filter((pointer) => pointer !== undefined);
    const parts = [
      planAddresses(host, place, sets, intent, this.options),
      ...this.companions.map((type) => planCompanions(host, place, sets, intent, type)),
      ...(await Promise.all(pointers.map((pointer) => this.planPointer(host, pointer, intent, context)))),
    ];
    const changes = flatMap(parts, (part) => part.changes).map((change) =>
      withSiblings(change, present, pointers),
    );
    const left = flatMap(parts, (part) => part.left);
    const foundOthers =
      host.work.kind === 'birth' && present.some((address) => isStrangers(address, host, intent));
    const hold = whyUnsure(changes, intent);
    const mayClear = hold !== undefined && maySoonBeSeen(host);
    const plan = { changes, left, foundOthers, hold, mayClear, skip: whyHomeless(intent) };

    if (this.provider.spreadOf && mayEnd(changes, host.journalled)) {
      const touched = [host.name, ...pointers.map(({ place }) => place.name), ...host.journalled.map(nameIn)];
      const later = await findSpread(this.provider, touched);
      if (later) return { ...plan, later };
    }
    // In code that runs for each event, new keys come before the spread. After it, Node 20 makes a new hidden class
    // each time, which takes some 70 times as long.
    if (changes.length > 0) return { pointsAtHolder: intent.wanted.length > 0, ...plan };
    plan.skip ??= whyUnpublished(host, this.options);
    if (this.verifiers.length === 0) return plan;
    const settled = { name: host.name, sets, unwanted: intent.unwanted, pointers };
    const later = await findLag(this.verifiers, settled);
    return { ...plan, later, skip: plan.skip ?? whyUnproven(host.work, present, this.options.counts) };
  }

  /** The PTRs of the addresses that the work names are read while the name is. A plan may turn out not to need them. */
  private findPointersAhead({ work }: HostView): Map<string, Promise<Pointer | undefined>> {
    const machines = work.kind === 'birth' ? [work.machine] : work.machines;
    const pointers = new Map<string, Promise<Pointer | undefined>>();
    for (const address of flatMap(machines, ({ addresses }) => addresses).filter(this.options.counts)) {
      const finding = findPointer(address, this.options.zones, this.provider);
      finding.catch(() => {});
      pointers.set(address, finding);
    }
    return pointers;
  }

  apply(changes: DnsChange[]): Promise<void> {
    return this.editor.apply(changes);
  }

  survey(): AsyncIterable<SystemEntry> {
    return surveyZones(this.provider, this.options.zones, this.options.counts);
  }

  find(host: SoughtHost): Promise<FoundEntries> {
    return this.finder.find(host);
  }

  search(clue: Clue): Promise<FoundNames> {
    return this.finder.search(clue);
  }

  private expects(name: string, addresses: string[]): string[] {
    const { zones, onCreate } = this.options;
    const place = zones.placeOf(name);
    if (!place || place.name === place.zone || onCreate !== 'replace') return [];
    return addresses.filter((address) => mayPublish(address, this.options));
  }

  async check(): Promise<Finding[]> {
    const { zones, removeLeftovers } = this.options;
    const types = [...this.forwardTypes];
    if (removeLeftovers) types.push('CNAME', 'MX', 'SRV');
    const forward = zones.names.filter((zone) => !isReverseZone(zone));
    const findings = await Promise.all([
      ...zones.names.map((zone) => this.provider.checkZone(zone, isReverseZone(zone) ? ['PTR'] : types)),
      ...this.verifiers.flatMap((server) => forward.map((zone) => checkVerifier(server, zone))),
    ]);
    return findings.flat();
  }

  private withNamedAddresses(context: Context): Context {
    const holdersOf: Context['holdersOf'] = async (name) =>
      (await context.holdersOf(name)).map((holder) => withNamedAddresses(holder, this.options));
    return { ...context, holdersOf };
  }

  private planPointer(
    host: HostView,
    pointer: Pointer,
    intent: AddressIntent,
    context: Context,
  ): Part | Promise<Part> {
    return intent.wanted.includes(pointer.address)
      ? planPointerClaim(host, pointer, this.options.ttl, context)
      : planPointerRemoval(host, pointer, intent.announced.includes(pointer.address));
  }
}

/** A system that has seen the holder, or its predecessor, may soon say where the holder is. */
function maySoonBeSeen({ work, holders }: HostView): boolean {
  const wasSeen = work.kind === 'retirement' && work.machines.some(({ seenAddresses }) => seenAddresses);
  return wasSeen || holders.some(({ born }) => born === null);
}

/** Under a name that is reused, even a new machine's own address may have been left by one that nobody announced. */
function isStrangers(
  address: string,
  { holders, journalled }: HostView,
  { announced }: AddressIntent,
): boolean {
  const isExplained =
    announced.includes(address) || journalled.some(({ addresses }) => addresses.includes(address));
  return (
    !isExplained &&
    !holders.some(({ addresses, hasPredecessor }) => !hasPredecessor && addresses.includes(address))
  );
}

function whyUnsure(changes: DnsChange[], { mayBeHolders }: AddressIntent): string | undefined {
  const address = flatMap(changes, ({ addresses }) => addresses).find((each) => mayBeHolders.includes(each));
  return address && `the machine that holds the name has no known address, and may have ${address}`;
}

/** Its sender meant the name to lead to the machine, and must not hear that it does. */
function whyUnpublished({ work }: HostView, { onCreate }: AddressPolicy): string | undefined {
  if (work.kind !== 'birth' || onCreate !== 'replace') return undefined;
  const { addresses, local } = work.machine;
  if (addresses.length > 0 || !local) return undefined;
  return `it has only ${local.addresses.join(', ')}, and such addresses are not published unless \`networks\` names them`;
}

function whyHomeless({ homeless }: AddressIntent): string | undefined {
  if (homeless.length === 0) return undefined;
  return `the name has weighted, alias or similar sets, and nothing says which should get ${homeless.join(', ')}`;
}
