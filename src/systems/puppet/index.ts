import { X509Certificate } from 'node:crypto';
import Type, { type Static } from 'typebox';
import type { Finding } from '../../contracts/finding.js';
import type { PartContext } from '../../contracts/part-context.js';
import type { Sink, System, SystemType } from '../../contracts/system.js';
import type { IncomingEvent } from '../../model/events.js';
import { sightingId } from '../../model/ids.js';
import { hostNameOf } from '../../model/names.js';
import { count } from '../../model/text.js';
import { parseDuration } from '../../model/time.js';
import { PollSchedule } from '../../toolkit/poll-schedule.js';
import { Path, Period, Section } from '../../toolkit/settings.js';
import { assertClientCertificate, BaseUrl, type HttpFixes, httpFinding, readPemFile } from '../http.js';
import { type CertificateStatus, PuppetCa } from './ca.js';
import { type NodeFacts, PuppetDb } from './puppetdb.js';

const DEFAULTS = { poll: '5m', timeout: '30s' };

/** What Puppet gives only to its own servers. */
const SERVERS_EXTENSIONS = ['pp_cli_auth', 'pp_auth_role'];

const schema = Section({
  url: BaseUrl({ description: 'The Puppet Server that is the CA, such as https://puppet:8140.' }),
  ca: Path({ description: "A PEM file of that CA's certificate." }),
  cert: Path({ description: "A PEM file of sexton's own certificate, signed by that CA." }),
  key: Path({ description: "A PEM file of that certificate's key." }),
  puppetdb: Type.Optional(BaseUrl({ description: 'PuppetDB, such as https://puppetdb:8081.' })),
  poll: Type.Optional(
    Period({
      default: DEFAULTS.poll,
      description: "How often to learn the nodes' addresses and ids from PuppetDB.",
    }),
  ),
  timeout: Type.Optional(
    Period({ default: DEFAULTS.timeout, description: 'How long one request may take.' }),
  ),
});

type PuppetSettings = Static<typeof schema>;

/** A Puppet CA, and the PuppetDB of its fleet if there is one. */
export class Puppet implements System {
  readonly ca: PuppetCa;
  readonly db: PuppetDb | undefined;
  readonly watch: System['watch'];
  private ownFingerprint: string | undefined;

  constructor(
    private readonly settings: PuppetSettings,
    private readonly partContext: PartContext,
  ) {
    const timeout = parseDuration(settings.timeout ?? DEFAULTS.timeout);
    const connection = { ...settings, timeout, fence: partContext.fence };
    const db =
      settings.puppetdb === undefined ? undefined : new PuppetDb({ ...connection, url: settings.puppetdb });
    this.ca = new PuppetCa(connection);
    this.db = db;
    this.watch = db && ((sink, signal) => this.reportNodes(db, sink, signal));
  }

  /** Whose it is, if Puppet or sexton cannot work without this certificate. */
  async roleOf(certificate: CertificateStatus): Promise<string | undefined> {
    const { name, fingerprint, subject_alt_names = [], authorization_extensions = {} } = certificate;
    this.ownFingerprint ??= new X509Certificate(await readPemFile('cert', this.settings.cert)).fingerprint256;
    if (fingerprint === this.ownFingerprint) return "sexton's own";

    const names = [name, ...subject_alt_names.map((each) => each.replace(/^\w+:/, '').toLowerCase())];
    const isCalled = [this.ca.url, this.db?.url].some((url) => url && names.includes(new URL(url).hostname));
    const hasServersRights = SERVERS_EXTENSIONS.some((extension) => extension in authorization_extensions);
    return isCalled || hasServersRights ? "a Puppet server's" : undefined;
  }

  async check(): Promise<Finding[]> {
    const { ca, db } = this;
    const checkCa = async (): Promise<string> => {
      await assertClientCertificate(this.settings);
      await ca.tryRights();
      return `${ca.url} lets sexton list, revoke and delete (${count((await ca.list()).length, 'name')})`;
    };
    const checkDb = async (db: PuppetDb): Promise<string> =>
      `${db.url} lets sexton in (${count((await db.names()).length, 'active node')})`;
    return Promise.all([findingOf(checkCa(), 'url'), ...(db ? [findingOf(checkDb(db), 'puppetdb')] : [])]);
  }

  async close(): Promise<void> {
    await Promise.all([this.ca.close(), this.db?.close()]);
  }

  /** Teaches the ledger the addresses and id of each node that is new or has changed. */
  private reportNodes(db: PuppetDb, sink: Sink, signal: AbortSignal): Promise<void> {
    let told = new Set<string>();
    const round = async (): Promise<void> => {
      const sightings = (await db.facts()).flatMap((node) => this.sightingOf(node));
      await sink.announce(sightings.filter((sighting) => !told.has(sightingId(sighting))));
      told = new Set(sightings.map(sightingId));
    };
    const interval = parseDuration(this.settings.poll ?? DEFAULTS.poll);
    const failure = "PuppetDB's nodes could not be noted";
    return new PollSchedule({ interval, round, failure, sink, log: this.partContext.log }).run(signal);
  }

  private sightingOf({ name: spelling, addresses, instanceId }: NodeFacts): IncomingEvent[] {
    const { name: system, domain } = this.partContext;
    const name = hostNameOf(spelling, domain);
    const report = { spelling, complete: true } as const;
    return name ? [{ type: 'node.seen', name, system, addresses, instanceId, report }] : [];
  }
}

async function findingOf(checking: Promise<string>, setting: 'url' | 'puppetdb'): Promise<Finding> {
  const fixes: HttpFixes = {
    badReply: `check that \`${setting}\` is ${setting === 'url' ? 'the Puppet Server that is the CA' : 'PuppetDB'}, with no path`,
    untrusted: `set \`ca\` to the Puppet CA's certificate, and \`${setting}\` to a name in the server's own`,
    unreachable: `check that the server runs, that \`${setting}\` has its host and port, and that \`cert\` is not revoked`,
  };
  try {
    return { level: 'ok', message: await checking };
  } catch (error) {
    return httpFinding(error, fixes);
  }
}

export const puppet: SystemType<typeof schema> = {
  type: 'puppet',
  description: 'A [Puppet](../systems/puppet.md) CA, with or without PuppetDB.',
  schema,
  // A revocation cannot be undone, so it must name this system.
  holdsKeys: false,
  marksMachines: true,
  checkKeyFile: assertClientCertificate,
  create: (settings, partContext) => new Puppet(settings, partContext),
};
