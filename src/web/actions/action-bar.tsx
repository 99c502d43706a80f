import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { count, unitCount } from '../format.js';
import { refreshNow } from '../server/polling.js';
import { ACTIONS, type Action, type Target } from './actions.js';
import { Confirmation } from './confirmation.js';
import { type Outcome, perform } from './perform.js';

const FAILURES_LISTED = 5;

interface Props {
  units: Target[];
  onDone?: () => void;
  children?: ComponentChildren;
}

interface Order {
  action: Action;
  targets: Target[];
}

export function ActionBar({ units, onDone, children }: Props): JSX.Element {
  const [asked, setAsked] = useState<Order & { warning: string }>();
  const [report, setReport] = useState<Order & Outcome>();
  const carryOut = async (order: Order): Promise<void> => {
    onDone?.();
    await perform(order.action, order.targets, (outcome) => setReport({ ...order, ...outcome }));
    refreshNow();
  };
  const choose = (order: Order): void => {
    const warning = order.action.warning?.(order.targets);
    if (warning) setAsked({ ...order, warning });
    else void carryOut(order);
  };
  return (
    <div class="actions">
      <div class="toolbar">
        {children}
        <span class="buttons push">
          {ACTIONS.map((action) => {
            const targets = units.filter(({ state }) => action.states.includes(state));
            return (
              <button
                key={action.label}
                type="button"
                disabled={!targets[0]}
                onClick={() => choose({ action, targets })}
              >
                {action.label}
                {units.length > 1 && targets.length > 0 && ` ${count(targets.length)}`}
              </button>
            );
          })}
        </span>
      </div>
      <div role="status">{report && <Report {...report} />}</div>
      {asked && (
        <Confirmation
          title={`${asked.action.label} ${unitCount(asked.targets.length)}`}
          warning={asked.warning}
          onAnswer={(confirmed) => {
            setAsked(undefined);
            if (confirmed) void carryOut(asked);
          }}
        />
      )}
    </div>
  );
}

function Report({ action, targets, done, failures }: Order & Outcome): JSX.Element {
  const left = targets.length - done - failures.length;
  return (
    <div class={failures.length > 0 ? 'notice problem' : 'notice'}>
      {left > 0 ? `${action.label}: ${unitCount(left)} to go…` : `${action.done} ${unitCount(done)}.`}
      {failures.length > 0 && ` It did not work for ${unitCount(failures.length)}:`}
      {failures.slice(0, FAILURES_LISTED).map(({ id, message }) => (
        <p key={id}>
          <code>{id.slice(0, 8)}</code> {message}
        </p>
      ))}
    </div>
  );
}
