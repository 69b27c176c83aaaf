import type { Finding } from '../../contracts/finding.js';
import type { System } from '../../contracts/system.js';
import type { Endpoint } from '../../model/addresses.js';
import type { CheckedType, RecordType } from './record-types.js';

export type { CheckedType, RecordType };

/**
 * All the records of one type at one name. Names are lower case with no final dot. Values have one spelling:
 * an address as `parseAddress` gives it, a target as a name, an MX as `10 <name>`, an SRV as `0 5 443 <name>`,
 * an SSHFP as `4 2 <lower-case hex>`. Other types are spelt as the provider likes.
 */
export interface RecordSet {
  type: RecordType;
  ttl: number;
  values: string[];
  /** Where the provider keeps them as weighted or similar sets, or has an alias set. Then `values` may be empty. */
  shares?: Share[];
}

/** One of several sets of a name and type. A value is removed from each that has it, and from no other. */
export type Share = {
  /** Empty for an alias set that stands alone. */
  id: string;
  ttl: number;
  values: string[];
  /** What the provider needs to make the set again. */
  routing: string;
  /** What answers in place of values. Such a set is never changed. */
  alias?: string;
};

export type Lookup =
  /** What is stored at exactly this name, never what a wildcard answers. Empty sets are left out. */
  | {
      kind: 'records';
      sets: RecordSet[];
      /** Why they must stay, if the provider itself depends on them. */
      reserved?: string;
    }
  /** A CNAME is stored at exactly this name. `set` is given if that type was asked for. */
  | { kind: 'alias'; target: string; set?: RecordSet }
  /** The name belongs to a zone below the one that was asked, on this server or another. */
  | { kind: 'delegated'; zone: string };

export interface Edit {
  type: RecordType;
  /** The set as it was read. Values are added only while it is unchanged; removals by value need no guard. */
  before: string[];
  remove: string[];
  add: string[];
  ttl: number;
  /** The shares that are to get the added values, each with its own. Without any, the set must be a plain one. */
  into?: Share[];
  /** The name's edits are made only while this set is unchanged, even if nothing is added to it. */
  isGuarded?: boolean;
}

/** A change that can be read back, but that not all of the provider's servers give yet. */
export interface Spread {
  why: string;
  /** False if the provider never answered, and so may not have made it. */
  isAccepted: boolean;
}

/** One record of a zone, spelt as in a `RecordSet`. A wildcard's label is `*`. */
export interface ZoneRecord {
  name: string;
  /** NS and DNAME show where a zone's word ends. ALIAS is an alias set, whose value is what answers for it. */
  type: RecordType | 'NS' | 'DNAME' | 'ALIAS' | 'other';
  ttl: number;
  /** For `other`, the name of its type. That is empty for what a server keeps by itself, such as signatures. */
  value: string;
  /** It is in a `Share`. */
  isShare?: boolean;
}

export interface ZoneVersion {
  /** It differs once the zone has changed. */
  tag: string;
  /** False if some changes show in the tag late, or never. */
  isExact: boolean;
}

/** What the `dns` handler needs of a DNS server. Concurrent calls are gathered into batches. */
export interface DnsProvider extends System {
  /** How many hosts to work on at once, where that is not the handler's usual number. */
  readonly concurrency?: number;
  lookUp(zone: string, name: string, types: RecordType[]): Promise<Lookup>;
  /** Makes all of one name's edits, or none. */
  edit(zone: string, name: string, edits: Edit[]): Promise<void>;
  /** The wait for an edit of this name, by any process, where edits take time to reach the provider's servers. */
  spreadOf?(name: string): Promise<Spread | undefined>;
  /** As `askServer`, where the provider's key decides which view of a zone another server shows. */
  askSecondary?(server: Endpoint, name: string, type: RecordType): Promise<string[]>;
  /** The whole zone, in batches and in any order. It throws, perhaps after some batches, rather than end early. */
  records(zone: string): AsyncIterable<ZoneRecord[]>;
  /** Far cheaper than `records`. */
  versionOf(zone: string): Promise<ZoneVersion>;
  /** Is the zone served, may these types be changed in it, and may it be listed? Changes nothing. */
  checkZone(zone: string, types: CheckedType[]): Promise<Finding[]>;
}

/** Where a provider's own sign of change may miss an edit, those of this process at least must show. */
export class EditCounts {
  private readonly counts = new Map<string, number>();

  count(zone: string): void {
    this.counts.set(zone, (this.counts.get(zone) ?? 0) + 1);
  }

  versionOf(zone: string, sign: string): ZoneVersion {
    return { tag: `${sign} ${this.counts.get(zone) ?? 0}`, isExact: false };
  }
}

/** For `checkZone`. All else works without a listing, so its failure is only a warning. */
export function unlistableZoneFinding(zone: string, { message, fix }: Finding & { level: 'error' }): Finding {
  return {
    level: 'warning',
    message: `${zone} cannot be swept, nor searched for records that point at a dead host: ${message}`,
    fix,
  };
}
