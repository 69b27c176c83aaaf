import { hasStatus, RequestError } from './api.js';
import { type Content, h, onSubmit, render } from './dom.js';
import { sentenceOf } from './format.js';
import { announce, refreshPage } from './live.js';

/** What the operator is to see before deciding. Without `verb` there is nothing to confirm. */
export interface Preview {
  details?: Content;
  verb?: string;
  /** A key for each piece of work that is shown, where more may come while the dialog is open. */
  covers?: Set<string>;
}

interface Confirmation<Shown extends Preview = Preview> {
  title: string;
  consequence: string;
  isDestructive?: boolean;
  /** A button among the details that changes what they show calls `reread`. */
  preview(reread: () => Promise<void>): Shown | Promise<Shown>;
  /** Gives a sentence on what came of it. If sexton answers that the plan has changed, the new one is shown. */
  act(reason: string, shown: Shown): Promise<string>;
}

const LONGEST_REASON = 500;
const CHANGED = 'Nothing was done: this has changed since it was shown. Read it, and confirm again.';

/** Resolves once the dialog is closed, and what was confirmed has its outcome. */
export function confirm<Shown extends Preview>(question: Confirmation<Shown>): Promise<void> {
  return new ConfirmDialog(question).run();
}

export function closeDialogs(): void {
  for (const dialog of document.querySelectorAll('dialog')) dialog.close();
}

/** It is outside the page's own tree, so no refresh changes what is being read. */
class ConfirmDialog<Shown extends Preview> {
  private readonly element = document.createElement('dialog');
  private preview: Shown | undefined;
  private problem: string | undefined;
  /** While it is `checking` that the preview still holds, it can be cancelled. Once it is `sent`, it cannot. */
  private stage: 'asking' | 'checking' | 'sent' = 'asking';
  private end = (): void => {};

  constructor(private readonly question: Confirmation<Shown>) {}

  run(): Promise<void> {
    this.element.ariaLabel = this.question.title;
    this.element.onclose = () => this.onClose();
    this.draw();
    document.body.appendChild(this.element).showModal();
    void this.reread();
    return new Promise((resolve) => {
      this.end = resolve;
    });
  }

  private readonly reread = async (): Promise<void> => {
    try {
      this.preview = await this.question.preview(this.reread);
    } catch (error) {
      this.preview = undefined;
      this.problem = sentenceOf(error);
    }
    this.draw();
  };

  private onClose(): void {
    if (this.element.open) return;
    if (this.stage === 'checking') announce('Cancelled. Nothing was done.');
    if (this.stage === 'sent') announce('The request is under way. Its outcome will be shown.');
    else this.finish();
  }

  private finish(): void {
    this.element.remove();
    this.end();
  }

  private async submit(reason: string): Promise<void> {
    const shown = this.preview;
    if (this.stage !== 'asking' || !shown?.verb) return;
    this.problem = undefined;
    this.enter('checking');
    try {
      if (await this.hasGrown(shown)) this.problem = CHANGED;
      else if (this.element.open) await this.send(reason, shown);
    } catch (error) {
      this.problem = sentenceOf(error);
    }
    if (this.element.open) this.enter('asking');
    refreshPage();
  }

  /** Reads the preview afresh, and shows it if it has anything that the last one lacked. */
  private async hasGrown({ covers }: Shown): Promise<boolean> {
    if (!covers) return false;
    const fresh = await this.question.preview(this.reread);
    if ([...(fresh.covers ?? [])].every((key) => covers.has(key))) return false;
    this.preview = fresh;
    return true;
  }

  private async send(reason: string, shown: Shown): Promise<void> {
    this.enter('sent');
    try {
      announce(await this.question.act(reason, shown));
      this.element.onclose = null;
      this.element.close();
      this.finish();
    } catch (error) {
      this.problem = problemOf(error);
      if (hasStatus(error, 409)) await this.reread();
      // Whoever closed it meanwhile takes the action for done, and must hear that it is not.
      if (!this.element.open) this.element.showModal();
      announce('');
    }
  }

  private enter(stage: ConfirmDialog<Shown>['stage']): void {
    this.stage = stage;
    this.draw();
  }

  private draw(): void {
    const { question, preview, problem, stage } = this;
    const verb = preview?.verb;
    const isBusy = stage !== 'asking';
    const reason = h('input', { name: 'reason', maxlength: LONGEST_REASON, autocomplete: 'off' });
    const submit = `button.${question.isDestructive ? 'danger' : 'primary'}`;
    // The focus starts here, so that a key pressed twice changes nothing.
    const leave = { type: 'button', autofocus: true, onclick: () => this.element.close() };
    const form = h(
      'form',
      { onsubmit: onSubmit((fields) => this.submit(String(fields.get('reason')).trim())) },
      h('h2', {}, question.title),
      h('p.muted', { key: 'consequence' }, question.consequence),
      !preview && !problem && h('p.loading', { key: 'loading', role: 'status' }, 'Reading the plan…'),
      preview?.details && h('div.preview', { key: 'preview' }, preview.details),
      verb && h('label', {}, 'Reason, for the record (optional)', reason),
      problem && h('p.problem', { key: 'problem', role: 'alert' }, problem),
      h(
        'div.actions',
        { key: 'actions' },
        stage === 'sent' && h('span.muted', { role: 'status' }, 'It is sent, and cannot be cancelled.'),
        h('button', leave, stage === 'sent' ? 'Close' : 'Cancel'),
        verb && h(submit, { key: 'submit', 'aria-disabled': String(isBusy) }, isBusy ? 'Working…' : verb),
      ),
    );
    render(this.element, form);
  }
}

function problemOf(error: unknown): string {
  if (hasStatus(error, 409)) return CHANGED;
  const isUnsure = error instanceof RequestError && (error.status === 0 || error.status >= 500);
  return sentenceOf(error) + (isUnsure ? ' It may have been carried out; look before you repeat it.' : '');
}
