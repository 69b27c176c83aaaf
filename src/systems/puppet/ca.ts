import { hash } from 'node:crypto';
import Type, { type Static } from 'typebox';
import { slots } from '../../async/batch.js';
import { quote } from '../../model/errors.js';
import { tryPlainJson } from '../../model/json.js';
import { DAY, MINUTE, parseTime } from '../../model/time.js';
import { hasShape } from '../../toolkit/shapes.js';
import { HttpClient, type HttpReply, type HttpRequest, type HttpSettings } from '../http.js';
import { RightsError } from '../setup.js';
import type { CertifiedIds } from './extensions.js';

/** Each read parses the whole revocation list, on the server that also compiles the fleet's catalogs. */
const MOST_REQUESTS = 4;

/** The list has no pages, and takes some 4 ms for each certificate. */
const LISTING_TIMEOUT = 10 * MINUTE;

/** The CA dates a certificate this long before it signs it. */
const BACKDATING = DAY;

const CertificateStatus = Type.Object({
  name: Type.String(),
  state: Type.Enum(['signed', 'revoked', 'requested']),
  fingerprint: Type.String(),
  serial_number: Type.Optional(Type.Union([Type.Number(), Type.String()])),
  not_before: Type.Optional(Type.String()),
  subject_alt_names: Type.Optional(Type.Array(Type.String())),
  authorization_extensions: Type.Optional(Type.Record(Type.String(), Type.Unknown())),
});

const Statuses = Type.Array(CertificateStatus);

/** What the CA says of a certificate or, in the state `requested`, of a request. */
export type CertificateStatus = Static<typeof CertificateStatus>;

export interface Certificate extends CertificateStatus, CertifiedIds {
  signedAt?: number;
  /** A request waits beside it, as `allow_duplicate_certs` lets one. */
  hasRequest: boolean;
}

/** A Puppet CA. Its writes take no condition, and act on whatever has the name. */
export class PuppetCa {
  private readonly http: HttpClient;
  private readonly inTurn = slots(MOST_REQUESTS);

  constructor(private readonly settings: HttpSettings & { timeout: number }) {
    this.http = new HttpClient(settings);
  }

  get url(): string {
    return this.http.url;
  }

  /** The name must be in lower case: the CA takes any other for absent. */
  read(name: string): Promise<Certificate | undefined> {
    return this.inTurn(async () => {
      const status = await this.status(name);
      if (!status) return undefined;
      const request = await this.download('certificate_request', name);
      const isRequest = status.state === 'requested';
      const der = isRequest ? request : await this.download('certificate', name);
      if (!der || !hasFingerprint(der, status))
        throw new Error(`${name} changed in the CA while it was read`);

      const signedAt =
        status.not_before === undefined ? undefined : parseTime(status.not_before) + BACKDATING;
      const { idsIn } = await import('./extensions.js');
      return { ...status, ...idsIn(der), signedAt, hasRequest: !isRequest && request !== undefined };
    });
  }

  async list(): Promise<CertificateStatus[]> {
    const reply = await this.send('GET', 'certificate_statuses/any', { timeout: LISTING_TIMEOUT });
    const statuses = tryPlainJson(reply.body);
    if (reply.status !== 200 || !hasShape(Statuses, statuses)) throw unexpected(reply, 'a listing');
    if (statuses.length === 0) throw new Error('the Puppet CA lists no certificate, not even its own');
    return statuses;
  }

  /** Does nothing if the name has passed to another certificate. */
  revoke(certificate: CertificateStatus): Promise<void> {
    return this.inTurn(async () => {
      if ((await this.stateOf(certificate)) !== 'signed') return;
      await this.write('PUT', certificate.name, JSON.stringify({ desired_state: 'revoked' }));
    });
  }

  /** Of a request, or of a certificate that is revoked. One that went while still valid could never be revoked. */
  delete(certificate: CertificateStatus): Promise<void> {
    return this.inTurn(async () => {
      const state = await this.stateOf(certificate);
      if (state === 'signed')
        throw new Error(`the Puppet CA said OK, but the certificate ${certificate.name} is not revoked`);
      // A new machine's request may have come since the plan, and would go with the certificate.
      if (state === 'revoked' && (await this.download('certificate_request', certificate.name))) return;
      if (state !== undefined) await this.write('DELETE', certificate.name);
    });
  }

  /** Tries each right on a name that no certificate can have, since the CA refuses capitals. */
  async tryRights(): Promise<void> {
    const nobody = 'SEXTON-CHECK';
    await this.status(nobody);
    await this.download('certificate', nobody);
    await this.download('certificate_request', nobody);
    await this.write('PUT', nobody, JSON.stringify({ desired_state: 'revoked' }));
    await this.write('DELETE', nobody);
  }

  close(): Promise<void> {
    return this.http.close();
  }

  /** Undefined once it is gone. */
  private async stateOf({
    name,
    fingerprint,
  }: CertificateStatus): Promise<CertificateStatus['state'] | undefined> {
    const present = await this.status(name);
    return present?.fingerprint === fingerprint ? present.state : undefined;
  }

  private async status(name: string): Promise<CertificateStatus | undefined> {
    const reply = await this.send('GET', `certificate_status/${encodeURIComponent(name)}`);
    // A proxy, or a server that is not the CA, has other words for its 404.
    if (reply.status === 404 && reply.body.trim() === 'Resource not found.') return undefined;
    const status = tryPlainJson(reply.body);
    if (reply.status === 200 && hasShape(CertificateStatus, status)) return status;
    throw unexpected(reply, `the reading of ${name}`);
  }

  /** In DER. */
  private async download(
    kind: 'certificate' | 'certificate_request',
    name: string,
  ): Promise<Buffer | undefined> {
    const reply = await this.send('GET', `${kind}/${encodeURIComponent(name)}`, {
      headers: { accept: 'text/plain' },
    });
    if (reply.status === 404) return undefined;
    if (reply.status !== 200) throw unexpected(reply, `the reading of ${name}`);
    return Buffer.from(reply.body.replace(/-----[A-Z ]+-----/g, ''), 'base64');
  }

  private async write(method: 'PUT' | 'DELETE', name: string, body?: string): Promise<void> {
    const reply = await this.send(method, `certificate_status/${encodeURIComponent(name)}`, { body });
    if (reply.status !== 204 && reply.status !== 404)
      throw unexpected(reply, `the ${method === 'PUT' ? 'revocation' : 'deletion'} of ${name}`);
  }

  private async send(
    method: HttpRequest['method'],
    path: string,
    more: Partial<HttpRequest> = {},
  ): Promise<HttpReply> {
    const headers = { accept: 'application/json', 'content-type': 'application/json' };
    const { timeout } = this.settings;
    const reply = await this.http.send({ method, path: `/puppet-ca/v1/${path}`, headers, timeout, ...more });
    if (reply.status !== 403) return reply;
    throw new RightsError(
      `the Puppet CA does not let sexton ${method} ${path.split('/')[0]}`,
      "add deploy/puppet/auth-rule.json to the server's auth.conf, with the name in sexton's certificate",
    );
  }
}

function hasFingerprint(der: Buffer, { fingerprint }: CertificateStatus): boolean {
  return hash('sha256', der) === fingerprint.replaceAll(':', '').toLowerCase();
}

function unexpected({ status, body }: HttpReply, what: string): Error {
  return new Error(`the Puppet CA answered ${what} with ${status}: ${quote(body.trim())}`);
}
