import { batched } from '../../../async/batch.js';
import type { Fence } from '../../../async/fence.js';
import { type Endpoint, formatEndpoint } from '../../../model/addresses.js';
import { MINUTE } from '../../../model/time.js';
import { encodeRequest, type Reply, type Request, readReply } from '../wire/message.js';
import { type Exchange, transportError } from './exchange.js';
import { TcpChannel } from './tcp.js';
import { UdpChannel } from './udp.js';

// A default socket buffer holds about 200 small datagrams, and BIND's TCP listen queue 10 connections.
const UDP_IN_FLIGHT = 64;
const TCP_IN_FLIGHT = 8;
const PIPELINES_IN_FLIGHT = 2;
const PIPELINES_REST = 10 * MINUTE;
const SMALLEST_PIPELINE = 24;
const LARGEST_PIPELINE = 256;

export interface SignedRequest {
  bytes: Buffer;
  /**
   * Throws unless the reply is the server's own. A reply of many messages is verified in order, and each
   * signature also covers the `unsigned` messages since the last one.
   */
  verify(reply: Reply, unsigned?: Reply[]): void;
}

/** A reply of many messages. Its reader verifies them, as only it knows which is the last. */
interface ReplyStream {
  messages: AsyncIterable<Reply>;
  verify: SignedRequest['verify'];
}

export type RequestSigner = (message: Buffer) => SignedRequest;

const unsigned: RequestSigner = (bytes) => ({ bytes, verify() {} });

/** Carries requests to one DNS server. Soon after the last, it holds nothing open. */
export class DnsTransport {
  /** `host:port`, for messages. */
  readonly server: string;
  private readonly endpoint: Endpoint;
  private readonly sign: RequestSigner;
  private readonly fence: Fence | undefined;
  private readonly udp: UdpChannel;
  private readonly tcp: TcpChannel;
  private readonly udpLimit = new InFlightLimit(UDP_IN_FLIGHT);
  private readonly tcpLimit = new InFlightLimit(TCP_IN_FLIGHT);
  private readonly pipelineLimit = new InFlightLimit(PIPELINES_IN_FLIGHT);
  private noPipelinesUntil = 0;
  private closed: Error | undefined;

  constructor(server: Endpoint, timeout: number, sign = unsigned, fence?: Fence) {
    this.server = formatEndpoint(server);
    this.endpoint = server;
    this.sign = sign;
    this.fence = fence;
    this.udp = new UdpChannel(server, timeout);
    this.tcp = new TcpChannel(server, timeout);
  }

  /** In a burst, queries share one write to a TCP connection, where each datagram would cost a system call. */
  readonly query = batched((requests: Request[]) => this.queryAll(requests), {
    size: LARGEST_PIPELINE,
    concurrency: Number.POSITIVE_INFINITY,
  });

  /** For a request that is safe to repeat. A reply that does not fit a datagram is fetched over TCP. */
  async overUdp(request: Request): Promise<Reply> {
    const { reply, verify } = await this.udpLimit.run(() => this.send(this.udp, request));
    if (reply.truncated) return this.overTcp(request);
    verify(reply);
    return reply;
  }

  async overTcp(request: Request): Promise<Reply> {
    const { reply, verify } = await this.tcpLimit.run(() => this.send(this.tcp, request));
    verify(reply);
    return reply;
  }

  streamOverTcp(request: Request): ReplyStream {
    const id = this.udp.unusedId();
    const { bytes, verify } = this.sign(encodeRequest(id, request));
    return { messages: this.stream(bytes, id, request), verify };
  }

  close(): void {
    this.closed = new Error('the DNS client was closed');
    this.udp.abort(this.closed);
    this.tcp.abort(this.closed);
  }

  private async *stream(bytes: Buffer, id: number, request: Request): AsyncGenerator<Reply> {
    if (this.closed) throw this.closed;
    for await (const received of this.tcp.stream(bytes)) {
      const reply = readReply(received, id, request);
      if (!reply || reply.truncated) {
        throw transportError(this.endpoint, 'TCP', 'what it sent is not a reply to the request');
      }
      yield reply;
    }
  }

  /** Signs only now, as a signature would grow old in the queue. */
  private async send(
    channel: UdpChannel | TcpChannel,
    request: Request,
  ): Promise<{ reply: Reply; verify: SignedRequest['verify'] }> {
    const exchange = this.prepare(request, this.udp.unusedId());
    return { reply: await channel.send(exchange), verify: exchange.verify };
  }

  private prepare(request: Request, id: number): Exchange & SignedRequest {
    if (this.closed) throw this.closed;
    const { bytes, verify } = this.sign(encodeRequest(id, request));
    const fence = request.updates?.length ? this.fence : undefined;
    return { id, bytes, fence, verify, read: (received) => readReply(received, id, request) };
  }

  private async queryAll(requests: Request[]): Promise<(Reply | Error)[]> {
    const oneByOne = (): Promise<(Reply | Error)[]> =>
      Promise.all(requests.map((request) => this.overUdp(request).catch((error: Error) => error)));
    if (requests.length < SMALLEST_PIPELINE || performance.now() < this.noPipelinesUntil) return oneByOne();
    try {
      return await this.pipelineLimit.run(() => this.pipeline(requests));
    } catch {
      // Some servers, and some firewalls, take only one query on a connection.
      this.noPipelinesUntil = performance.now() + PIPELINES_REST;
      return oneByOne();
    }
  }

  private async pipeline(requests: Request[]): Promise<(Reply | Error)[]> {
    const exchanges = requests.map((request, id) => this.prepare(request, id));
    const replies = await this.tcp.sendAll(exchanges);
    return replies.map((reply, id) => {
      try {
        exchanges[id]?.verify(reply);
        return reply;
      } catch (error) {
        return error as Error;
      }
    });
  }
}

interface Waiting {
  enter(): void;
  reject(error: unknown): void;
}

/**
 * Limits the calls in flight to one server. Time in the queue counts against no deadline. Instead, when a call
 * fails and none has succeeded since it began, the server is taken to be down and the whole queue fails with it.
 * Nothing is remembered, so the next call finds out afresh.
 */
class InFlightLimit {
  private readonly waiting: Waiting[] = [];
  private vacancies: number;
  private successes = 0;

  constructor(width: number) {
    this.vacancies = width;
  }

  async run<T>(call: () => Promise<T>): Promise<T> {
    if (this.vacancies > 0) this.vacancies--;
    else await new Promise<void>((enter, reject) => this.waiting.push({ enter, reject }));

    const successesBefore = this.successes;
    try {
      const result = await call();
      this.successes++;
      return result;
    } catch (error) {
      if (this.successes === successesBefore) {
        for (const { reject } of this.waiting.splice(0)) reject(error);
      }
      throw error;
    } finally {
      const next = this.waiting.shift();
      if (next) next.enter();
      else this.vacancies++;
    }
  }
}
