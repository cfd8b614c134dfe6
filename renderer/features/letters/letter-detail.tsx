import type { ReactNode } from 'react';
import type { DeadLetter, KeptEdit, LetterRow } from '../../../shared/model/dead-letter.ts';
import { GUESS_WORDS } from '../../../shared/model/queue-fields.ts';
import { navigate } from '../../state/navigation.ts';
import { useTimeZone } from '../../state/settings.ts';
import { useCall, useSubmit } from '../../state/tasks.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Button, Link } from '../../ui/button.tsx';
import { showDialog } from '../../ui/dialog.tsx';
import { Fact, Facts } from '../../ui/facts.tsx';
import { Failed, FailureNotice, Loading, Notice } from '../../ui/states.tsx';
import { VisibleText } from '../../ui/stored.tsx';
import { formatSecond } from '../../ui/time.ts';
import { KeyMessages, KeyVersions } from '../../views/messages/key-links.tsx';
import { MessageDetail } from '../../views/messages/message-detail.tsx';
import { dropEdit } from './kept-edits.ts';
import { shortName, StatusBadge } from './parts.tsx';
import { ReplayDialog } from './replay-dialog.tsx';

const REASON_LIMIT = 4000;

interface LetterDetailProps {
  connection: string;
  setId: string;
  row: LetterRow;
  subscriptions: string[];
  keptEdit: KeptEdit | undefined;
  onClose: () => void;
}

function Story({ connection, letter }: { connection: string; letter: DeadLetter }): ReactNode {
  const zone = useTimeZone();
  const words = useVocabulary();
  const { origin, sourceGuess, original, lastReplay, returnOf, reason, attemptLog = [] } = letter;
  const show = (topic: string, at: string | undefined): void =>
    navigate({ connection, topic, tab: 'messages', params: { at, order: 'oldest' } });
  const isThere = original === 'found' && origin?.position;
  return (
    <>
      <Facts>
        <Fact label="Status">
          <StatusBadge status={letter.status} />
        </Fact>
        <Fact label="Consumer">{letter.consumer}</Fact>
        <Fact label="Attempts">{letter.attempts ?? undefined}</Fact>
        <Fact label="Original">
          {origin && (
            <Link onClick={() => show(origin.topic, isThere || undefined)}>
              {shortName(origin.topic)} {isThere && <span className="mono">{isThere}</span>}
            </Link>
          )}
          {!isThere && <span className="muted"> {original === 'gone' ? 'no longer holds it' : 'not recorded'}</span>}
          {sourceGuess && (
            <div className="muted small">
              The {words.topic} is {GUESS_WORDS[sourceGuess]}.
            </div>
          )}
        </Fact>
        <Fact label="Came back from" mono>
          {returnOf?.slice(returnOf.lastIndexOf('#') + 1)}
        </Fact>
        <Fact label={`Last replay (${zone})`}>
          {lastReplay
            ? `${formatSecond(Date.parse(lastReplay.at), zone)} to ${shortName(lastReplay.target)}`
            : undefined}
        </Fact>
      </Facts>
      {reason !== null && (
        <pre className="letter-reason" aria-label="Reason">
          <VisibleText multiline text={reason} limit={REASON_LIMIT} />
        </pre>
      )}
      {attemptLog.length > 0 && (
        <ol className="letter-attempts" aria-label="Attempts">
          {attemptLog.map(({ number, at, outcome, error }, index) => (
            <li key={index}>
              <div className="muted small">
                Try {number}, {formatSecond(Date.parse(at), zone)} {zone}, {outcome}
              </div>
              <div className="mono">
                <VisibleText multiline text={error} limit={REASON_LIMIT} />
              </div>
            </li>
          ))}
        </ol>
      )}
      {lastReplay?.error && <Notice tone="warning">{lastReplay.error.message}</Notice>}
      {letter.body === 'pointer' && !isThere && (
        <Notice tone="warning">This letter only points to its original, so there is nothing left to replay.</Notice>
      )}
      {letter.schemaAssumed && <Notice tone="info">Without its original, it is decoded by the newest schema.</Notice>}
    </>
  );
}

function KeptEditNotice({ setId, edit }: { setId: string; edit: KeptEdit }): ReactNode {
  const zone = useTimeZone();
  const { busy, failure, submit } = useSubmit(edit);
  const drop = (
    <Link disabled={busy} onClick={() => submit(() => dropEdit(setId, edit.position))}>
      Drop the edit
    </Link>
  );
  return (
    <>
      <Notice tone="info" action={drop}>
        Replays send the value below, kept {formatSecond(Date.parse(edit.at), zone)} {zone}.
      </Notice>
      {failure && <FailureNotice failure={failure} />}
      <pre className="letter-reason" aria-label="Kept edit">
        <VisibleText multiline text={edit.text} limit={REASON_LIMIT} />
      </pre>
    </>
  );
}

export function LetterDetail(props: LetterDetailProps): ReactNode {
  const { connection, setId, row, subscriptions, keptEdit, onClose } = props;
  const { position, origin } = row;
  const { value, failure, retry } = useCall('letters.get', row.truncated ? { setId, position } : null);
  const letter = row.truncated ? value : row;
  if (!letter) {
    return (
      <aside className="side-pane message-detail">
        {failure ? (
          <Failed title="Weir cannot show this letter" failure={failure} onRetry={retry} />
        ) : (
          <Loading what="Reading the letter" />
        )}
      </aside>
    );
  }
  const replay = (): void =>
    showDialog(
      <ReplayDialog
        {...{ connection, setId, subscriptions }}
        from={row.topic}
        choice={{ positions: [position] }}
        editable={letter}
        keptText={keptEdit?.text}
        canKeep={!letter.replayed && letter.status !== 'discarded'}
      />,
    );
  return (
    <MessageDetail connection={connection} row={{ ...row, ...letter, truncated: false }} onClose={onClose}>
      <Story connection={connection} letter={letter} />
      {keptEdit && <KeptEditNotice setId={setId} edit={keptEdit} />}
      <div className="row wrap">
        <Button onClick={replay}>Edit and replay…</Button>
        {origin && <KeyMessages connection={connection} message={{ ...letter, topic: origin.topic }} />}
        {origin && <KeyVersions connection={connection} message={{ ...letter, topic: origin.topic }} />}
      </div>
    </MessageDetail>
  );
}
