import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pause } from '../src/async/waiting.js';
import { SECOND } from '../src/model/time.js';
import { until } from './programs.js';

// What a process uses, from Linux's /proc.

const TICKS_A_SECOND = 100;
const IDLE_SHARE = 0.1;

/** The processes of the sexton that was started in `folder`. */
export async function processesIn(folder: string): Promise<{ sexton: number; redis: number }> {
  const pidInLog = (): number =>
    Number(/"pid":(\d+)/.exec(readFileSync(join(folder, 'sexton.log'), 'utf8'))?.[1]);
  await until("sexton's first log line", async () => pidInLog() > 0);
  return { sexton: pidInLog(), redis: Number(readFileSync(join(folder, 'data', 'redis.pid'), 'utf8')) };
}

/** User and system time, of all its threads. */
export function cpuSecondsOf(pid: number): number {
  const [, afterName = ''] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ');
  const [user, system] = afterName.split(' ').slice(11);
  return (Number(user) + Number(system)) / TICKS_A_SECOND;
}

/** For a while after its start, a process is still compiling. */
export async function untilIdle(pid: number): Promise<void> {
  await until('the process to idle', async () => {
    const before = cpuSecondsOf(pid);
    await pause(SECOND);
    return cpuSecondsOf(pid) - before < IDLE_SHARE;
  });
}

/** How far resident memory rose at its peak during `work`, in megabytes. */
export async function memoryAddedBy(work: () => Promise<unknown>, pid: number): Promise<number> {
  const resetPeak = '5';
  writeFileSync(`/proc/${pid}/clear_refs`, resetPeak);
  const before = megabytesOf('VmRSS', pid);
  await work();
  return megabytesOf('VmHWM', pid) - before;
}

/** Since it started, so with all that it needs at rest. */
export function peakMegabytesOf(pid: number): number {
  return megabytesOf('VmHWM', pid);
}

function megabytesOf(field: string, pid: number): number {
  const [, kibibytes] =
    new RegExp(`^${field}:\\s*(\\d+)`, 'm').exec(readFileSync(`/proc/${pid}/status`, 'utf8')) ?? [];
  return (Number(kibibytes) * 1024) / 1e6;
}
