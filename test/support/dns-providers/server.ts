/**
 * A DNS server under test, real or fake. It is read and changed by means that share no code with sexton's client.
 *
 * A record is a line of name, TTL, type and value. Names are lower case with no final dot, in values too:
 *
 *     web1.example.test 300 A 192.0.2.1        *.apps.example.test 60 AAAA 2001:db8::1
 *     www.example.test 300 CNAME web1.example.test        1.2.0.192.in-addr.arpa 300 PTR web1.example.test
 *     web1.example.test 300 SSHFP 4 2 abcd…        web1.example.test 300 TXT "note"
 *     sub.example.test 300 NS ns.elsewhere.test
 *
 * The contract gives all the records of one name the same TTL, since FreeIPA keeps only one.
 */
export interface DnsServer {
  /** Its entry under `systems` in a config, with `type`. */
  settings: { type: string } & Record<string, unknown>;
  /** Adds records to a zone, beside the values that are there. There may be thousands. */
  plant(zone: string, records: string[]): Promise<void>;
  /** The zone's records in any order, without SOA, NS and whatever else the zone was started with. */
  list(zone: string): Promise<string[]>;
  /** While it lies, it says OK to each change that comes by way of `settings`, and makes none. Reads stay true. */
  setLying(isLying: boolean): void;
  /** How many requests for a change it has acknowledged and thrown away. */
  swallowed(): number;
  close(): Promise<void>;
}

export interface DnsServerKind {
  /** As in the names of tests. */
  name: string;
  /** Starts it with these zones, all empty. It runs in `beforeAll`, where `onTestFinished` cannot be called. */
  start(zones: string[]): Promise<DnsServer>;
}
