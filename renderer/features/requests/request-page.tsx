import { adviceFor } from '../../ui/remedies.ts';
import './requests.css';
import { MessageCircleOff, MessagesSquare, Send, TimerOff } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Job } from '../../../shared/model/change.ts';
import { isReplyResult } from '../../../shared/model/request.ts';
import type { RequestAnswer } from '../../../shared/model/request.ts';
import { useActions } from '../../state/actions.ts';
import { useDraft } from '../../state/drafts.ts';
import { useInputKey } from '../../state/input.ts';
import { controlJob } from '../../state/jobs.ts';
import { useCall } from '../../state/tasks.ts';
import { Button } from '../../ui/button.tsx';
import { Fact, Facts, Section } from '../../ui/facts.tsx';
import { Field, Select, TextField } from '../../ui/inputs.tsx';
import { ButtonPanel } from '../../ui/pinned.tsx';
import { Empty, Failed, Loading, Stale, Unsupported } from '../../ui/states.tsx';
import { StoredBytes, VisibleText } from '../../ui/stored.tsx';
import { PlanReview } from '../../views/changes/plan-review.tsx';
import { useChange } from '../../views/changes/use-change.ts';
import { toDraft, toFields } from '../../views/messages/editor-fields.ts';
import { ContentEditor } from '../../views/messages/message-editor.tsx';
import { ValueView } from '../../views/messages/value-view.tsx';

const HEADER_LIMIT = 2000;
const TIMEOUTS = [1, 5, 30, 120].map((seconds) => [String(seconds * 1000), `${seconds} s`] as const);

interface RequestOutcome {
  /** The key of the input that was sent. */
  asked: string;
  job: Job;
  reply: RequestAnswer | undefined;
}

function Outcome({ answer }: { answer: RequestOutcome | undefined }): ReactNode {
  if (!answer) {
    return (
      <Empty icon={MessagesSquare} title="No request sent yet">
        The first reply shows here. A service may act on a request, so it counts as a change.
      </Empty>
    );
  }
  const { job, reply } = answer;
  const { failure } = job;
  if (job.state === 'cancelled') {
    return (
      <Empty icon={TimerOff} title="Stopped waiting">
        The service may still act on the request.
      </Empty>
    );
  }
  if (failure?.code === 'NO_RESPONDERS' || failure?.code === 'TIMEOUT') {
    const isSilent = failure.code === 'TIMEOUT';
    return (
      <Empty icon={isSilent ? TimerOff : MessageCircleOff} title={isSilent ? 'Timed out' : 'No responders'}>
        {failure.message} {adviceFor(failure)}
      </Empty>
    );
  }
  if (failure) return <Failed title="The request failed" failure={failure} />;
  if (!reply) return <Loading what="Waiting for the reply" />;
  return (
    <>
      <header className="row">
        <h2 className="grow ellipsis">
          Reply from <span className="mono">{job.topic}</span>
        </h2>
        <span className="muted figure">after {reply.milliseconds.toLocaleString('en')} ms</span>
      </header>
      <ValueView message={{ value: reply.value, position: job.id }} />
      <Section title="Headers">
        {reply.headers.length === 0 && <p className="muted">None.</p>}
        <Facts>
          {reply.headers.map(([name, value], index) => (
            <Fact key={index} mono label={<VisibleText text={name} limit={HEADER_LIMIT} />}>
              <StoredBytes bytes={value} limit={HEADER_LIMIT} />
            </Fact>
          ))}
        </Facts>
      </Section>
    </>
  );
}

function Panel({ connection }: { connection: string }): ReactNode {
  const [subject, setSubject] = useDraft(['request subject', connection], '');
  const [timeout, setTimeoutText] = useDraft(['request timeout', connection], '5000');
  const [fields, setFields] = useDraft(['request content', connection], toFields(undefined));
  const [answer, setAnswer] = useDraft<RequestOutcome | undefined>(['request outcome', connection], undefined);
  const { value, headers } = toDraft(fields, '');
  const input = { connection, subject: subject.trim(), value, headers, timeoutMs: Number(timeout) };
  const asked = useInputKey(input);
  const change = useChange('request.send', input.subject ? input : null, {
    onUpdate({ job, results }) {
      const reply = results.find(isReplyResult)?.reply;
      setAnswer((last) => ({ asked, job, reply: reply ?? (last?.job.id === job.id ? last.reply : undefined) }));
      // A plan is applied once, so the next request needs its own.
      if (job.endedAt !== null) change.planAgain();
    },
  });
  const { job, busy, canApply, apply } = change;
  useActions([
    {
      id: 'request.send',
      label: 'Send the request',
      menu: 'Topic',
      shortcut: 'Mod+Enter',
      enabled: canApply,
      run: apply,
    },
  ]);
  const buttons = (
    <>
      {busy && job && <Button onClick={() => controlJob(job, 'cancel')}>Stop waiting</Button>}
      <Button look={change.plan?.confirm ? 'danger' : 'primary'} icon={Send} disabled={!canApply} onClick={apply}>
        Send
      </Button>
    </>
  );
  return (
    <div className="split">
      <div className="pane request-form">
        <ButtonPanel buttons={buttons}>
          <h1>Request</h1>
          <fieldset className="stack plan-form" disabled={busy}>
            <div className="request-address">
              <TextField mono label="Subject" placeholder="price.get" value={subject} onChange={setSubject} />
              <Field label="Wait at most">
                <Select label="Wait at most" value={timeout} options={TIMEOUTS} onChange={setTimeoutText} />
              </Field>
            </div>
            <ContentEditor fields={fields} hasSchema={false} onChange={setFields} />
          </fieldset>
          <h2 className="unseen">What will be sent</h2>
          <PlanReview change={{ ...change, job: undefined, busy: false }} />
        </ButtonPanel>
      </div>
      <aside className="side-pane request-reply" aria-label="Reply" aria-live="polite">
        {answer && answer.asked !== asked && (
          <Stale>The request or its connection has changed since this was sent.</Stale>
        )}
        <Outcome answer={answer} />
      </aside>
    </div>
  );
}

export function RequestPage({ connection }: { connection: string }): ReactNode {
  const { value: cluster, failure, retry } = useCall('cluster.describe', { connection });
  if (failure) return <Failed title="Weir cannot use this connection" failure={failure} onRetry={retry} />;
  if (!cluster) return <Loading what="Opening the connection" />;
  const absent = cluster.absent.requests;
  return absent === null ? <Panel connection={connection} /> : <Unsupported title="No requests here" reason={absent} />;
}
