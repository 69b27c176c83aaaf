/** Translates between the master's clock and this machine's, which need not agree. */
export class MasterClock {
  #offset = 0;

  /**
   * Takes the master's reading from between a request and its reply. The offset stays while it fits, so that
   * a file keeps its time from one read to the next. A new one errs towards files looking younger.
   */
  observe(masterNow: number, sent: number, received: number): void {
    const now = this.toLocal(masterNow);
    if (now < sent || now > received) this.#offset = received - masterNow;
  }

  toLocal(masterTime: number): number {
    return masterTime + this.#offset;
  }

  toMaster(localTime: number): number {
    return localTime - this.#offset;
  }
}
