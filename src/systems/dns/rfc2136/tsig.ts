import { createHmac, createSecretKey, type KeyObject, timingSafeEqual } from 'node:crypto';
import { SECOND } from '../../../model/time.js';
import type { SignedRequest } from '../transport/transport.js';
import { type Reply, type ResourceRecord, recordOf, sizeOf, uint16, writeRecords } from '../wire/message.js';
import { encodeName, readName } from '../wire/names.js';
import { ClockError, DnsRefusal, UnknownKey, unsignedFault } from './errors.js';

export const ALGORITHMS = [
  'hmac-sha256',
  'hmac-sha1',
  'hmac-sha224',
  'hmac-sha384',
  'hmac-sha512',
  'hmac-md5',
] as const;

export interface SigningKey {
  name: string;
  algorithm: (typeof ALGORITHMS)[number];
  /** In base64. */
  secret: string;
}

/** How far apart the two clocks may be, in seconds. */
const FUDGE = 300;
const BADSIG = 16;
const BADKEY = 17;
const BADTIME = 18;
const ADDITIONALS_COUNT = 10;
const QUESTION = 12;
const CLASS_ANY_TTL_ZERO = uint16(255, 0, 0);
const NO_ERROR = uint16(0, 0);

interface Signature {
  /** Where its record starts in the message. */
  start: number;
  /** The time of signing and the fudge. */
  timers: Buffer;
  mac: Buffer;
  /** The error code, and the length and bytes of its details. */
  outcome: Buffer;
}

/** What a reply's signature builds on. */
interface Chain {
  /** The request's MAC, or that of the reply's last signed message. */
  mac: Buffer;
  isFirst: boolean;
}

export function hasTsig({ additionals }: Reply): boolean {
  return additionals.at(-1)?.type === 'TSIG';
}

/** Signs requests and verifies their replies, by RFC 8945. */
export class Tsig {
  private readonly server: string;
  private readonly name: string;
  private readonly algorithm: string;
  private readonly hash: string;
  private readonly owner: Buffer;
  private readonly algorithmName: Buffer;
  private readonly identity: Buffer;
  private readonly secret: KeyObject;

  constructor({ name, algorithm, secret }: SigningKey, server: string) {
    this.server = server;
    this.name = name;
    this.algorithm = algorithm;
    this.hash = algorithm.slice('hmac-'.length);
    this.algorithmName = encodeName(algorithm === 'hmac-md5' ? 'hmac-md5.sig-alg.reg.int' : algorithm);
    this.owner = encodeName(name);
    this.identity = Buffer.concat([this.owner, CLASS_ANY_TTL_ZERO, this.algorithmName]);
    this.secret = createSecretKey(secret, 'base64');
  }

  sign(message: Buffer): SignedRequest {
    const timers = uint16(0, 0, 0, FUDGE);
    timers.writeUIntBE(now(), 0, 6);
    const mac = this.digest([message, this.identity, timers, NO_ERROR]);
    const id = message.subarray(0, 2);
    const data = Buffer.concat([this.algorithmName, timers, uint16(mac.length), mac, id, NO_ERROR]);

    const signature = [recordOf(this.owner, 'ANY', 'TSIG', data)];
    const bytes = Buffer.allocUnsafe(message.length + sizeOf(signature));
    writeRecords(bytes, message.copy(bytes), signature);
    bytes.writeUInt16BE(message.readUInt16BE(ADDITIONALS_COUNT) + 1, ADDITIONALS_COUNT);

    let chain: Chain = { mac, isFirst: true };
    const verify: SignedRequest['verify'] = (reply, unsigned = []) => {
      if (!hasTsig(reply)) throw unsignedFault(this.server, readName(message, QUESTION).name, reply.rcode);
      chain = this.verify(reply, unsigned, chain);
    };
    return { bytes, verify };
  }

  private verify(reply: Reply, unsigned: Reply[], chain: Chain): Chain {
    const last = reply.additionals.at(-1);
    const signature = last && readSignature(reply.bytes, last);
    if (!signature) throw this.badSignature();

    // A server that rejects the key has nothing to sign with, so these two must be taken on trust.
    const error = signature.outcome.readUInt16BE(0);
    if (error === BADSIG || error === BADKEY) throw this.keyRefusal(error);

    if (!this.isAuthentic(reply, signature, unsigned, chain)) throw this.badSignature();
    if (error !== 0 && error !== BADTIME) {
      throw new Error(`DNS server ${this.server} answered with TSIG error ${error}`);
    }
    const lead = serverTime(signature) - now();
    if (error === BADTIME || Math.abs(lead) > FUDGE) {
      throw new ClockError(
        `the clock of DNS server ${this.server} is ${Math.abs(lead)} s ${lead > 0 ? 'ahead of' : 'behind'} ` +
          `this one (BADTIME); TSIG allows ${FUDGE} s`,
      );
    }
    return { mac: signature.mac, isFirst: false };
  }

  private isAuthentic(reply: Reply, signature: Signature, unsigned: Reply[], chain: Chain): boolean {
    const { start, timers, mac, outcome } = signature;
    const bare = Buffer.from(reply.bytes.subarray(0, start));
    bare.writeUInt16BE(reply.additionals.length - 1, ADDITIONALS_COUNT);
    const messages = [...unsigned.map(({ bytes }) => bytes), bare];
    const variables = chain.isFirst ? [this.identity, timers, outcome] : [timers];
    const expected = this.digest([uint16(chain.mac.length), chain.mac, ...messages, ...variables]);
    return mac.length === expected.length && timingSafeEqual(mac, expected);
  }

  private digest(parts: Buffer[]): Buffer {
    const hmac = createHmac(this.hash, this.secret).update(Buffer.concat(parts));
    // By way of text, the bytes come from Node's pool, and need no memory of their own.
    return Buffer.from(hmac.digest('binary'), 'binary');
  }

  private badSignature(): Error {
    return new Error(`the reply from DNS server ${this.server} has a wrong signature`);
  }

  private keyRefusal(error: number): DnsRefusal {
    if (error === BADSIG) {
      return new DnsRefusal(
        `DNS server ${this.server} has another secret for the key "${this.name}" (BADSIG)`,
        "set `tsig.secret` to the secret in the server's key file",
      );
    }
    return new UnknownKey(
      `DNS server ${this.server} has no ${this.algorithm} key named "${this.name}" (BADKEY)`,
      "set `tsig.name` and `tsig.algorithm` as in the server's key file",
    );
  }
}

function readSignature(message: Buffer, { start, dataStart, end }: ResourceRecord): Signature | undefined {
  try {
    const timersStart = readName(message, dataStart).end;
    const macStart = timersStart + 10;
    const macEnd = macStart + message.readUInt16BE(macStart - 2);
    // The original id comes between. It matters only to a server that forwards.
    const outcome = message.subarray(macEnd + 2, end);
    if (outcome.length !== 4 + outcome.readUInt16BE(2)) return undefined;
    const timers = message.subarray(timersStart, timersStart + 8);
    return { start, timers, mac: message.subarray(macStart, macEnd), outcome };
  } catch {
    return undefined;
  }
}

/** With BADTIME, the server signs with the request's time and gives its own in the details. */
function serverTime({ timers, outcome }: Signature): number {
  const details = outcome.subarray(4);
  return (details.length === 6 ? details : timers).readUIntBE(0, 6);
}

function now(): number {
  return Math.floor(Date.now() / SECOND);
}
