import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import dnsPacket from 'dns-packet';
import { expect, onTestFinished } from 'vitest';
import { type Bind, startBind } from '../../scripts/lab/bind.js';
import { DOMAIN } from '../support/config.js';
import { emptyReply, type Intercepted, signed, startDnsProxy } from '../support/dns-proxy.js';
import { REVERSE4, REVERSE6, recordsOf } from '../support/world.js';
import { Dice } from './dice.js';
import { Gate } from './gate.js';
import { type Stage, type WatchedSystem, WORKERS } from './stage.js';

export const ZONES = [DOMAIN, REVERSE4, REVERSE6];
const SERVFAIL = 2;

/** A real BIND. After each update it is asked what the names in it now hold. */
export async function watchDns({ seed, fleet, chronicle }: Stage): Promise<WatchedSystem> {
  const bind = await startBind({ zones: Object.fromEntries(ZONES.map((zone) => [zone, []])) });
  onTestFinished(() => bind.destroy());
  const gate = new Gate('dns', new Dice(seed, 'dns'), chronicle);
  /** The records at each name, as BIND last gave them. */
  const mirror = new Map<string, string[]>();

  /** `lookedAt` says when the worker last read each name. A plan begins by reading its host's. */
  async function watchEdit(name: string, worker: number, lookedAt: Map<string, number>) {
    const before = mirror.get(name) ?? [];
    const after = await recordsAt(bind, name);
    mirror.set(name, after);
    const added = after.filter((record) => !before.includes(record));
    for (const record of added) chronicle.note('dns', `worker ${worker} added ${record}`);

    for (const record of before.filter((old) => !after.includes(old))) {
      chronicle.note('dns', `worker ${worker} removed ${record}`);
      chronicle.count('dns: removals');
      const holder = fleet.living.get(hostOf(record));
      if (!holder || !recordsOf(holder.name, ...holder.addresses).includes(record)) continue;
      // A PTR that gives way to another is removed by that other host's plan.
      const planBegan = lookedAt.get(hostOf(added[0] ?? record)) ?? Number.POSITIVE_INFINITY;
      if ((holder.acknowledgedAt ?? Number.POSITIVE_INFINITY) < planBegan) {
        chronicle.violate('a living machine was touched', holder.name, `${record}, of ${holder.instanceId}`);
      } else {
        chronicle.count('dns: removals ahead of an announcement');
      }
    }
  }

  function interceptorFor(worker: number) {
    const looks = new Map<string, number>();
    return async ({ bytes, kind, forward }: Intercepted) => {
      const isWrite = kind === 'edit';
      const names = namesIn(bytes);
      if (!isWrite) for (const name of names) looks.set(name, performance.now());
      const lookedAt = new Map(isWrite ? looks : []);
      const saying = (rcode: number) => signed(emptyReply(bytes, rcode), bytes, bind.tsig);

      const outcome = await gate.pass({
        worker,
        isWrite,
        lie: () => saying(0),
        async forward() {
          const reply = await forward();
          if (isWrite) await Promise.all(names.map((name) => watchEdit(name, worker, lookedAt)));
          return reply;
        },
      });
      if (outcome === 'fail') return saying(SERVFAIL);
      return typeof outcome === 'string' ? [] : outcome;
    };
  }

  const proxies = await Promise.all(WORKERS.map((worker) => startDnsProxy(bind, interceptorFor(worker))));
  onTestFinished(async () => void (await Promise.all(proxies.map((proxy) => proxy.close()))));

  return {
    gate,
    settingsFor: (worker) => ({
      type: 'rfc2136',
      server: proxies[worker].server,
      tsig: bind.tsig,
      timeout: '1s',
    }),
    audit: () =>
      gate.inTurn(async () => {
        const present = (await Promise.all(ZONES.map((zone) => bind.records(zone)))).flat().sort();
        expect([...mirror.values()].flat().sort(), 'a change to DNS escaped the watch').toEqual(present);

        const due = [...fleet.living.values()].flatMap(({ name, addresses }) =>
          recordsOf(name, ...addresses),
        );
        for (const record of present.filter((record) => !due.includes(record))) {
          chronicle.violate('a ghost remains', hostOf(record), record);
        }
        for (const record of due.filter((record) => !present.includes(record))) {
          chronicle.violate('an acknowledged event was lost', hostOf(record), `${record} is missing`);
        }
      }),
  };
}

function hostOf(record: string): string {
  const [name, type, value] = record.split(' ');
  return type === 'PTR' ? value : name;
}

/** The names that a query or an update is about. `dnsPacket.decode` cannot read an update's empty values. */
function namesIn(message: Buffer): string[] {
  const { decode } = dnsPacket.name;
  const names = new Set([decode(message, 12)]);
  let offset = 12 + decode.bytes + 4;
  for (let left = message.readUInt16BE(6) + message.readUInt16BE(8); left > 0; left--) {
    names.add(decode(message, offset));
    offset += decode.bytes + 10;
    offset += message.readUInt16BE(offset - 2);
  }
  return [...names].filter((name) => !ZONES.includes(name));
}

async function recordsAt(bind: Bind, name: string): Promise<string[]> {
  const types = name.endsWith('.arpa') ? (['PTR'] as const) : (['A', 'AAAA'] as const);
  const asking = types.map(async (type) => {
    const socket = createSocket('udp4').unref();
    socket.send(dnsPacket.encode({ questions: [{ name, type }] }), bind.port, '127.0.0.1');
    const [reply] = await once(socket, 'message');
    socket.close();
    return dnsPacket.decode(reply).answers.map(({ data }) => `${name} ${type} ${data}`);
  });
  return (await Promise.all(asking)).flat();
}
