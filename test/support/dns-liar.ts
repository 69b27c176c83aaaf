import type { Bind } from '../../scripts/lab/bind.js';
import { type DnsProxy, emptyReply, signed, startDnsProxy } from './dns-proxy.js';

export interface LyingDns extends DnsProxy {
  /** True at first. */
  lying: boolean;
  /** Which zones it lies about. At first, all. */
  liesAbout: (zone: string) => boolean;
  /** How many messages it has acknowledged and thrown away. */
  swallowed: number;
}

/** A DNS server that says "done" to edits, under a good signature, and does nothing. All else reaches BIND. */
export async function startLyingDns(bind: Bind): Promise<LyingDns> {
  const state: Omit<LyingDns, keyof DnsProxy> = { lying: true, liesAbout: () => true, swallowed: 0 };
  const proxy = await startDnsProxy(bind, ({ bytes, kind, name, forward }) => {
    if (kind !== 'edit' || !state.lying || !state.liesAbout(name)) return forward();
    state.swallowed++;
    return signed(emptyReply(bytes), bytes, bind.tsig);
  });
  return Object.assign(state, proxy);
}
