import { adviceFor } from '../../ui/remedies.ts';
import './changes.css';
import type { ReactNode } from 'react';
import type { Plan } from '../../../shared/model/change.ts';
import { useConnections } from '../../state/connections.ts';
import { useTimeZone } from '../../state/settings.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Link } from '../../ui/button.tsx';
import { Fact, Facts } from '../../ui/facts.tsx';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { TextInput } from '../../ui/inputs.tsx';
import { Pinned } from '../../ui/pinned.tsx';
import { Notice, Spinner, Warnings } from '../../ui/states.tsx';
import { withTimesInZone } from '../../ui/time.ts';
import { ConnectionLabel } from '../connection-label.tsx';
import { useSlots } from '../slots.ts';
import { ClusterQuestionNotice } from './cluster-question.tsx';
import { JobProgress } from './job-progress.tsx';
import { PlanFacts } from './plan-facts.tsx';
import type { ChangeState } from './use-change.ts';

function Summary({ plan, stale, children }: { plan: Plan; stale: boolean; children: ReactNode }): ReactNode {
  const connection = useConnections((state) => state.connections.find(({ name }) => name === plan.connection));
  return (
    <section className="plan" aria-label="Plan" aria-busy={stale}>
      <h3>{plan.title}</h3>
      <Facts>
        <Fact label="Connection">
          {plan.connection} {connection && <ConnectionLabel connection={connection} />}
        </Fact>
        <PlanFacts facts={plan.facts} />
        <Fact label="Only if">{plan.preconditions.join(' ') || undefined}</Fact>
      </Facts>
      {children}
    </section>
  );
}

function Refusal({ plan }: { plan: Plan }): ReactNode {
  const { editConnection } = useSlots();
  const connection = useConnections((state) => state.connections.find(({ name }) => name === plan.connection));
  return (
    <Notice tone="info">
      {plan.refusal?.message} You can preview this change, but not make it.{' '}
      {connection?.readOnly && <Link onClick={() => editConnection(connection)}>Edit the connection</Link>}
    </Notice>
  );
}

function TypedName({ name, change }: { name: string; change: ChangeState }): ReactNode {
  const words = useVocabulary();
  return (
    <div className="field">
      <span className="small">
        Type <strong className="mono">{name.slice(name.lastIndexOf('/') + 1)}</strong> to confirm
      </span>
      <TextInput
        mono
        label={`${capitalised(words.topic)} name, to confirm`}
        value={change.typed}
        onChange={change.setTyped}
        onEnter={change.apply}
      />
    </div>
  );
}

/**
 * A change from its plan to its result. `children` is a preview of its own, shown inside the plan. In a dialog all
 * but the plan's facts and preview is pinned beside the buttons.
 */
export function PlanReview({ change, children }: { change: ChangeState; children?: ReactNode }): ReactNode {
  const { plan, planning, job } = change;
  const zone = useTimeZone();
  return (
    <>
      {plan && (
        <Summary plan={plan} stale={planning}>
          {children}
        </Summary>
      )}
      {plan && !job && (
        <Warnings warnings={plan.warnings.map((text) => withTimesInZone(text, zone))} stale={planning} />
      )}
      <Pinned>
        <Outcome change={change} />
      </Pinned>
    </>
  );
}

function Outcome({ change }: { change: ChangeState }): ReactNode {
  const { plan, planning, job, busy } = change;
  // While the next plan is being made, the last failure is about other input.
  const failure = planning ? undefined : change.failure;
  const isOpen = plan && !job && !busy && !change.failure;
  return (
    <>
      {((planning && !isOpen) || (busy && !job)) && (
        <p className="row muted" role="status">
          <Spinner /> {busy ? 'Checking that the plan still holds…' : 'Planning…'}
        </p>
      )}
      {failure?.remedy?.kind === 'answerCluster' && (
        <ClusterQuestionNotice
          outcome="Weir remembers your answer and plans again."
          message={failure.message}
          question={failure.remedy.question}
          onAnswered={change.planAgain}
        />
      )}
      {failure && failure.remedy?.kind !== 'answerCluster' && (
        <Notice tone="danger" action={<Link onClick={change.planAgain}>Plan again</Link>}>
          {failure.message}
          {adviceFor(failure) && <div className="muted">{adviceFor(failure)}</div>}
        </Notice>
      )}
      {isOpen && plan.refusal && <Refusal plan={plan} />}
      {isOpen && !plan.refusal && plan.confirm !== null && <TypedName name={plan.confirm} change={change} />}
      {job && <JobProgress job={job} />}
    </>
  );
}
