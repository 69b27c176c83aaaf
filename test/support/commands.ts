import { expect } from 'vitest';
import { ADMIN_TOKEN } from './config.js';
import { runCli } from './processes.js';

/** Runs command lines against the service at this address. */
export function commandsAt(url: string, token = ADMIN_TOKEN) {
  return (line: string, input = '') =>
    runCli(line.split(' '), { input, env: { SEXTON_URL: url, SEXTON_TOKEN: token } });
}

export const printed = (code: number, text: string) => ({ code, stdout: expect.stringContaining(text) });
export const complained = (code: number, text: string) => ({ code, stderr: expect.stringContaining(text) });
