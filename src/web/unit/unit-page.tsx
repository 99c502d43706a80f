import type { JSX } from 'preact';
import type { Details, Status } from '../../index.js';
import type { Contents } from '../../server/page/schemas.js';
import { ActionBar } from '../actions/action-bar.js';
import { dateAndTime, memorySize, runTime, tagName } from '../format.js';
import { Meter } from '../parts/meter.js';
import { Pending } from '../parts/pending.js';
import { State } from '../parts/state.js';
import { usePolled } from '../server/polling.js';
import { getJson, unitPath } from '../server/request.js';
import { linkTo, type Params, tagParams } from '../view.js';
import { Attempts } from './attempts.js';
import { Logs } from './logs.js';
import { Outputs } from './outputs.js';
import { Why } from './why.js';

/** A damaged unit has no details. */
type Unit = Status & Partial<Details>;

export function UnitPage({ name, params }: { name: string; params: Params }): JSX.Element {
  const path = unitPath(name);
  const { data, error } = usePolled(path, (signal) =>
    Promise.all([getJson<Unit>(path, signal), getJson<Contents>(`${path}/contents`, signal)]),
  );
  if (!data) return <Pending error={error} />;
  const [unit, contents] = data;
  const { row } = contents;
  const { attempts = [] } = unit;
  return (
    <>
      <ActionBar units={[row]}>
        <h1>
          <a href={linkTo('units', tagParams(unit.tag))}>{tagName(unit.tag)}</a> / {unit.id.slice(0, 8)}
        </h1>
        <State word={row.state} />
      </ActionBar>
      <Why status={unit} word={row.state} />
      <Facts unit={unit} parameters={row.parameters} />
      {attempts.length > 0 && <Attempts attempts={attempts} current={row.state} />}
      <Logs name={unit.name} attempts={attempts} params={params} />
      <Outputs contents={contents} />
    </>
  );
}

function Facts({ unit, parameters }: { unit: Unit; parameters: [string, string][] }): JSX.Element {
  const usage = unit.attempts?.at(-1)?.usage;
  const facts: [string, string | null][] = [
    ...parameters,
    ['Owner', unit.owner],
    ['Progress', unit.progress === null ? null : `${Math.floor(unit.progress * 100)}%`],
    ['Created', dateAndTime(unit.createdAt) || null],
  ];
  return (
    <section class="card" aria-label="Details">
      <dl class="facts">
        {facts.map(([title, value]) => value !== null && <Fact key={title} title={title} value={value} />)}
      </dl>
      <dl class="facts">
        <Fact title="Command" value={unit.command.join(' ')} kind="code" />
        {unit.key !== null && <Fact title="Key" value={unit.key} kind="code" />}
      </dl>
      {usage && (
        <div class="meters">
          <Meter
            label="Run time"
            used={unit.state === 'running' ? null : usage.wallSeconds}
            limit={unit.timeLimit ?? null}
            limitWord="allowed"
            format={runTime}
          />
          <Meter
            label="Peak memory"
            used={usage.peakMemoryMb || null}
            limit={unit.resources?.memoryMb ?? null}
            limitWord="requested"
            format={memorySize}
          />
        </div>
      )}
    </section>
  );
}

function Fact({ title, value, kind }: { title: string; value: string; kind?: 'code' }): JSX.Element {
  return (
    <div>
      <dt>{title}</dt>
      <dd class={kind}>{value}</dd>
    </div>
  );
}
