import { join } from 'node:path';
import { repeat } from '../async/waiting.js';
import type { Config } from '../config/load.js';
import { inTime } from '../engine/intake/intake.js';
import { LOOKUP } from '../model/events.js';
import { SECOND } from '../model/time.js';
import type { RedisAddress } from '../store/connection.js';
import type { IntakeRules } from '../store/filer.js';
import { BEAT_EVERY } from '../store/heartbeat.js';
import { assertFitsPrivateRedis, locateRedis } from '../store/location.js';
import { PrivateRedis } from '../store/private-redis.js';
import { Store } from '../store/store.js';
import type { ServiceSetup } from './setup.js';

export async function reachRedis({ config, log, onStop }: ServiceSetup): Promise<RedisAddress> {
  if (config.redis === undefined) {
    assertFitsPrivateRedis(config);
    const redis = await PrivateRedis.start(config.dataDir, log, config.programEnvironment);
    onStop(() => redis.stop());
    return redis.socket;
  }
  const { address, sentinels } = await locateRedis(config.redis, config, log);
  onStop(() => sentinels?.close());
  return address;
}

export async function openStore(
  { config, role, log, now, onStop }: ServiceSetup,
  address: RedisAddress,
): Promise<Store> {
  const { allowEviction, allowNoPersistence, sentinel } = config;
  // The private Redis has no replicas, though it may hold the backup of one that had.
  const waitForReplicas = config.redis === undefined ? 0 : config.waitForReplicas;
  const tolerance = { allowEviction, allowNoPersistence, sentinel, waitForReplicas };
  const beatFile = config.redis === undefined ? join(config.dataDir, 'last-beat') : undefined;
  const store = await Store.open(
    { address, ...tolerance, ...intakeRulesOf(config), isWorker: role !== 'intake', beatFile },
    now,
    log,
  );
  onStop(() => store.close());
  // Redis being away is reported elsewhere.
  const beating = repeat(BEAT_EVERY, store.heartbeat.beat, () => {});
  const watching = repeat(
    SECOND,
    () => store.watch(),
    () => {},
  );
  onStop(() => {
    void beating.stop();
    void watching.stop();
    return inTime(store.heartbeat.beat()).catch(() => {});
  });
  return store;
}

export function intakeRulesOf({ backlog, eventsPerName, handlers }: Config): IntakeRules {
  const leaders = Object.fromEntries(
    handlers.map(({ name, settings }) => [name, [LOOKUP, ...settings.after]]),
  );
  return { backlogLimit: backlog, eventsPerName, leaders };
}
