import { describe, expect, it } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { reviewExposure } from '../../src/config/exposure.js';
import { loadConfig } from '../../src/config/load.js';
import { findRemote } from '../../src/config/remote.js';
import { ADMIN_TOKEN, scratchFolder, writeConfig } from '../support/config.js';
import { startWithDnsOnly } from '../support/dns-only.js';
import { A, created } from '../support/world.js';

const NIGHT = { name: 'night-shift', role: 'operator', token: 'old-token-of-the-night' };
const ROTATED = { ...NIGHT, token: 'new-token-of-the-night' };
const WALL = { name: 'wall', role: 'viewer', token: 'token-of-the-wall-screen' };

const configWith = (tokens: object[], more = {}) => writeConfig(scratchFolder(), { tokens, ...more });

describe('named tokens', () => {
  it('are all valid at once, keep to their role, and put their name on what they do', async () => {
    const { sexton } = await startWithDnsOnly({ tokens: [NIGHT, ROTATED, WALL], brake: { machines: 0 } });
    const as = ({ token }, route: string, body?: object) => {
      const [method, path] = route.split(' ');
      return sexton.request(method, `/api/v1${path}`, { token, body });
    };

    expect((await as(ROTATED, 'GET /whoami')).body).toEqual({ name: 'night-shift', access: 'admin' });
    expect((await as(WALL, 'GET /whoami')).body).toEqual({ name: 'wall', access: 'read' });
    expect((await as(WALL, 'POST /pause')).status).toBe(403);

    await as(NIGHT, 'POST /events?wait=10s', created(A));
    await as(ROTATED, 'DELETE /hosts/web1?wait=10s');
    await sexton.admin('POST', '/hosts/web1/release?wait=10s');
    await as(NIGHT, 'POST /hosts/web1/restore?wait=10s');
    await sexton.settle(created(A));
    await as(NIGHT, `POST /pause?reason=${WALL.token}`);
    await as(NIGHT, 'POST /pillar-refreshes', { targets: ['web1'] });

    expect((await sexton.host('web1')).events.map(({ type, by }) => [type, by]).reverse()).toEqual([
      ['instance.created', 'night-shift'],
      ['instance.destroyed', 'night-shift'],
      ['operator.release', 'adminToken'],
      ['machine.restored', 'night-shift'],
      ['instance.created', null],
    ]);
    expect((await sexton.status()).pause.by).toBe('night-shift');
    expect(sexton.logs.map((line) => JSON.parse(line))).toContainEqual(
      expect.objectContaining({ action: 'POST /pillar-refreshes', by: 'night-shift' }),
    );
    expect(sexton.logs.join()).not.toContain(WALL.token);
  });

  it.each([
    [{ ...WALL, token: NIGHT.token }, 'tokens.1.token: is the same as the token of night-shift'],
    [{ ...WALL, token: ADMIN_TOKEN }, 'tokens.1.token: is the same as adminToken'],
    [{ ...WALL, name: 'adminToken' }, 'tokens.1.name: this name is kept'],
    [{ ...WALL, name: '=cmd()' }, 'tokens.1.name: is not in the right form'],
    [{ ...WALL, role: 'admin' }, 'is not one of viewer, operator'],
  ])('refuse %j', (token, problem) => {
    expect(() => loadConfig(configWith([NIGHT, token]), catalog)).toThrow(problem);
  });

  it('are warned of if they are short', () => {
    expect(reviewExposure(loadConfig(configWith([{ ...NIGHT, token: 'short' }]), catalog), 0)).toMatchObject([
      { message: expect.stringContaining('the token of night-shift has fewer than 16') },
    ]);
  });

  it("are found by the commands: the user's own, or else the first operator's that can be read", () => {
    const others = { name: 'day-shift', role: 'operator', token: '${UNSET}' };
    const tokenIn = (tokens: object[], environment = {}) =>
      findRemote(configWith(tokens, { adminToken: undefined }), environment).token;

    expect(tokenIn([WALL, others, NIGHT])).toBe(NIGHT.token);
    expect(tokenIn([WALL, others])).toBe(WALL.token);
    expect(tokenIn([NIGHT], { SEXTON_TOKEN: 'mine' })).toBe('mine');
    expect(tokenIn([NIGHT], { SEXTON_TOKEN: 'mine', SEXTON_URL: 'http://127.0.0.1:1' })).toBe(NIGHT.token);
    expect(() => tokenIn([others])).toThrow('UNSET is not set');
  });
});
