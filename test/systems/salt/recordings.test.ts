import { readFileSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { PASSWORD } from '../../../scripts/lab/salt/master.js';
import { type FakeSalt, startFakeSalt } from '../../support/salt/fake-master.js';

interface Recording {
  note: string;
  user: string;
  request: { path: string; body: unknown };
  response: { status: number; body: unknown };
}

interface Scene {
  /** Brings the fake to the state that the real master was in. */
  given?(master: FakeSalt): void;
  /** The minions that lost their cache on the real master. */
  loses?: string[];
}

const FILES = [
  'calls-read',
  'dangerous-ids',
  'login',
  'permissions',
  'pillar',
  'rebuilt-minion',
  'stale-cache',
];
const folder = new URL('../../fixtures/salt/', import.meta.url);
const recordings: Recording[] = FILES.flatMap((file) =>
  readFileSync(new URL(`${file}.jsonl`, folder), 'utf8')
    .trim()
    .split('\n'),
).map((line) => JSON.parse(line));

const DEAD = 'dead1.example.test';
const LIVING = ['web1.example.test', 'web2.example.test', 'db1.example.test'];
const ODD = ['web-a', 'web-b', 'a', 'b', 'a,b', 'web*', '007'];
const ACCOUNT_OF: Record<string, string> = { cleaner: 'sexton' };

const adding = (ids: string[]) => (master: FakeSalt) => {
  for (const id of ids) master.addMinion(id);
};
const odd = (...loses: string[]): Scene => ({ given: adding(ODD), loses });
const keyless: Scene = {
  given: (master) => master.addMinion(DEAD, { key: 'none', addresses: ['192.0.2.99'] }),
};
const expired: Scene = { given: (master) => master.expireTokens() };

const SCENES: Record<string, Scene> = {
  'expired token runner': expired,
  'expired token local': expired,
  'glob with one down': { given: adding(['down.example.test']) },
  'finger shows both': { given: (master) => master.addMinion('web2.example.test', { key: 'denied' }) },
  'batch with a denied call in the middle': { given: adding(['d.example.test']), loses: ['d.example.test'] },
  'clear_all while key accepted': { given: adding([DEAD]), loses: [DEAD] },
  'clear_all glob after key is gone': keyless,
  'clear_all list after key is gone': keyless,
  'cache.list without key': keyless,
  'cache.fetch without key': keyless,
  flush: { ...keyless, loses: [DEAD] },
  'cache.list mangles an id ending in .p': {
    given(master) {
      master.fleet.cache.flush('minions/db1.example.test');
      master.addMinion('x.p');
    },
  },
  'finger glob': odd(),
  'finger a,b': odd(),
  "flush 'minions/web*'": odd('web*'),
  "flush 'minions/*'": odd(),
  "flush 'minions/a,b'": odd('a,b'),
  "flush 'minions/007'": odd('007'),
  "flush 'minions/a/../b'": odd('b'),
  'flush bank=minions key=<id>': odd(),
  "flush 'minions/'": odd(...LIVING, ...ODD),
  "flush 'minions/.'": odd(...LIVING, ...ODD),
  "flush ''": odd(...LIVING, ...ODD),
};

describe('the fake master answers as the real one did', () => {
  it.each(recordings)('$note', async ({ note, user, request, response }) => {
    const master = await startFakeSalt();
    onTestFinished(() => master.close());
    for (const id of LIVING) master.addMinion(id, { alive: true, addresses: ['192.0.2.11'] });
    const token = note === 'unknown token' ? 'unknown' : await logIn(master, ACCOUNT_OF[user] ?? user);
    const { given, loses = [] } = SCENES[note] ?? {};
    given?.(master);
    const cached = [...LIVING, ...ODD, DEAD, 'd.example.test'].filter((id) => master.cacheOf(id).length > 0);

    const reply = await post(master, request.path, JSON.parse(renamed(request.body)), token);

    expect({ status: reply.status, body: essenceOf(reply.body) }).toEqual({
      status: response.status,
      body: essenceOf(response.body),
    });
    expect(cached.filter((id) => master.cacheOf(id).length === 0)).toEqual(loses);
  });
});

async function logIn(master: FakeSalt, username: string): Promise<string> {
  const { body } = await post(master, '/login', { username, password: PASSWORD, eauth: 'file' });
  return body.return[0].token;
}

async function post(master: FakeSalt, path: string, body: unknown, token = '') {
  const headers = { 'x-auth-token': token };
  const reply = await fetch(master.url + path, { method: 'POST', headers, body: JSON.stringify(body) });
  const text = await reply.text();
  const isJson = reply.headers.get('content-type') === 'application/json';
  return { status: reply.status, body: isJson ? JSON.parse(text) : text };
}

function renamed(value: unknown): string {
  return JSON.stringify(value).replaceAll('cleaner', 'sexton');
}

/** A reply without what differs from run to run: times, tokens, fingerprints, tracebacks and page layout. */
function essenceOf(body: unknown): unknown {
  return JSON.parse(renamed(body), (key, value) => {
    if (key === 'perms') return undefined;
    if (['token', 'start', 'expire', 'tag', 'jid', '_stamp'].includes(key)) return typeof value;
    if (typeof value !== 'string') return value;
    return value
      .replace(/^<!DOCTYPE.*?<p>(.*?)<\/p>.*/s, '$1')
      .replace(/^(Exception occurred in .*?|\nPassed invalid arguments):.*/s, '$1')
      .replace(/^([0-9a-f]{2}:){31}[0-9a-f]{2}$/, 'fingerprint')
      .replace(/\d{20}$/, 'jid');
  });
}
