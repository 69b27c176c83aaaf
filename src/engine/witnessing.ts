import { PermanentError } from '../contracts/faults.js';
import { type Testimony, type Witness, weightiest } from '../contracts/witness.js';
import { type Claim, type Evidence, WITNESS } from '../model/events.js';
import { type HostRecord, resultOf } from '../model/host.js';
import { newEventId } from '../model/ids.js';
import { type Entry, fold, type Ledger } from '../model/ledger/fold.js';
import { anchorOf, type Life } from '../model/ledger/machine.js';
import { bareResult, type Progress, type Status } from '../model/results.js';
import { supposing } from '../model/tasks.js';
import { type Clock, formatDuration, MINUTE } from '../model/time.js';
import { type Conclusion, type Craft, callOut, type Policy, setBack, standingAfter } from './craft.js';
import type { Identify } from './identify.js';
import type { Observer } from './monitoring/observer.js';

const DEADLINE = 5 * MINUTE;

export interface Courtroom {
  witnesses: Map<string, Witness>;
  identify: Identify;
  policy: Policy;
  now: Clock;
  observer: Observer;
}

/** Asks the witnesses of each claim that has any. Every handler waits for it, and it changes nothing but the ledger. */
export function witnessCraft(followers: string[], courtroom: Courtroom): Craft {
  return {
    name: WITNESS,
    followers,
    concurrency: 1024,
    next(host, visited) {
      const isOwed = ({ claim }: Entry): boolean =>
        claim.handlers.includes(WITNESS) &&
        !visited.has(claim.id) &&
        ['pending', 'held'].includes(resultOf(host, claim, WITNESS).status);
      const ledger = fold(host.events);
      const entry = [...ledger.readings.values()].find(isOwed);
      return (
        entry && { claims: [entry.claim.id], run: () => new Hearing(host, ledger, entry, courtroom).run() }
      );
    },
  };
}

class Hearing {
  private readonly claim: Claim;
  private readonly progress: Progress;
  private readonly goneFromCloud = new Set<Life>();

  constructor(
    private readonly host: HostRecord,
    private readonly ledger: Ledger,
    private readonly entry: Entry,
    private readonly courtroom: Courtroom,
  ) {
    this.claim = entry.claim;
    this.progress = structuredClone(resultOf(host, entry.claim, WITNESS).progress ?? {});
  }

  async run(): Promise<Conclusion> {
    const { entry, courtroom } = this;
    try {
      if (entry.kind === 'unconfirmed') return await this.onDeath();
      if (entry.kind === 'birth' && entry.rivals.length > 0) return await this.onRivals(entry.rivals);
      return { result: bareResult('skipped', 'there is nothing to confirm') };
    } catch (error) {
      return this.open(...standingAfter(error, this.progress, courtroom.now(), courtroom.policy));
    }
  }

  private async onDeath(): Promise<Conclusion> {
    const { policy, now } = this.courtroom;
    const supposed = supposing(this.host, this.entry);
    const lives = supposed.readings.get(this.claim.id)?.lives ?? [];
    const testimonies = await Promise.all(lives.map((life) => this.ask(life, supposed)));
    // Every machine that it may mean must be absent.
    const { answer, reason } =
      testimonies.find(({ answer }) => answer !== 'absent') ?? testimonies[0] ?? NO_WITNESS;

    if (answer === 'absent') return this.closed('done', reason, lives);
    if (answer === 'refuted') return this.closed('skipped', reason, []);
    this.progress.firstRead ??= now();
    const waited = now() - this.progress.firstRead;
    if (waited >= policy.patience)
      return this.open('held', `${reason}, ${formatDuration(waited)} after the first look`);
    return this.open(...setBack(this.progress, reason, now(), policy));
  }

  /** Where names may be shared, a rival that is not found absent is simply a second holder. */
  private async onRivals(rivals: Life[]): Promise<Conclusion> {
    const testimonies = await Promise.all(rivals.map((rival) => this.ask(rival, this.ledger)));
    const absent = rivals.filter((_, index) => testimonies[index]?.answer === 'absent');
    const reason = testimonies.map((testimony) => testimony.reason).join('; ');
    return absent.length > 0
      ? this.closed('done', reason, absent)
      : { result: bareResult('skipped', reason) };
  }

  private async ask(life: Life, ledger: Ledger): Promise<Testimony> {
    const { host, claim } = this;
    const { witnesses, identify, observer } = this.courtroom;
    const forgeable = claim.forgeable === true;
    const part = claim.report?.part;
    const holders = ledger.holders.filter((holder) => holder !== life);
    const asking = (claim.confirmWith ?? []).map(async (system, index): Promise<Testimony> => {
      const identities = await identify({ system, host, ledger, lives: [life], holders, claim });
      const reported = claim.report !== undefined && claim.system === system;
      const { answer, reason } = await callOut(`the witness ${system}`, DEADLINE, async () => {
        const witness = witnesses.get(system);
        if (!witness) throw new PermanentError(`the witness ${system} is no longer configured`);
        const subject = { name: host.name, machine: life, identities, reported, part, forgeable };
        return observer.contacting(system, witness.testify(subject));
      });
      const canOnlyObject = forgeable && index > 0 && answer === 'absent';
      if (answer === 'absent' && !canOnlyObject && witnesses.get(system)?.isCloud)
        this.goneFromCloud.add(life);
      return { answer: canOnlyObject ? 'unknown' : answer, reason: `${system} says that ${reason}` };
    });
    return weightiest(await Promise.all(asking)) ?? NO_WITNESS;
  }

  private open(status: Status, reason: string): Conclusion {
    return { result: { progress: this.progress, ...bareResult(status, reason) } };
  }

  private closed(status: Status, reason: string, absent: Life[]): Conclusion {
    const now = this.courtroom.now();
    const evidence: Evidence = {
      id: newEventId(now),
      type: 'witness.answered',
      time: now,
      arrived: now,
      targets: [this.claim.id],
      // The supposed death is itself an event of the machine, which the real ledger does not have yet.
      absent: absent.map(
        (life) =>
          anchorOf({ ...life, claims: life.claims.filter((own) => own !== this.claim) }) ?? this.claim.id,
      ),
      byCloud: (absent.length > 0 && absent.every((life) => this.goneFromCloud.has(life))) || undefined,
      reason,
    };
    return { result: bareResult(status, reason), evidence };
  }
}

const NO_WITNESS: Testimony = { answer: 'unknown', reason: 'no witness was asked' };
