import './message-detail.css';
import { Copy, X } from 'lucide-react';
import { useState } from 'react';
import type { ReactNode } from 'react';
import type { Bytes, Message, MessageRow } from '../../../shared/model/message.ts';
import { useActions } from '../../state/actions.ts';
import { copyText, useTimeZone } from '../../state/settings.ts';
import { useCall } from '../../state/tasks.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { Button, IconButton } from '../../ui/button.tsx';
import { Fact, Facts, Section } from '../../ui/facts.tsx';
import { counted, formatSize } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { FailureNotice, Loading, Notice } from '../../ui/states.tsx';
import { StoredBytes, VisibleText } from '../../ui/stored.tsx';
import { formatTime } from '../../ui/time.ts';
import { useSlots } from '../slots.ts';
import { ValueView } from './value-view.tsx';

/** A larger value is fetched only on request, so that moving down a list stays quick. */
const FETCHED_UNASKED = 2_000_000;
const FIELD_LIMIT = 2000;
const MAX_HEADERS = 500;

function stored(bytes: Bytes | undefined): ReactNode {
  return bytes === undefined ? undefined : <StoredBytes bytes={bytes} limit={FIELD_LIMIT} />;
}

function text(value: string | undefined): ReactNode {
  return value === undefined ? undefined : <VisibleText text={value} limit={FIELD_LIMIT} />;
}

function Metadata({ message, valueSize }: { message: Message; valueSize: number | null }): ReactNode {
  const words = useVocabulary();
  const zone = useTimeZone();
  const { headers } = message;
  return (
    <>
      <Section title="Headers">
        {headers.length === 0 && <p className="muted">None.</p>}
        <Facts>
          {headers.slice(0, MAX_HEADERS).map(([name, value], index) => (
            <Fact key={index} label={<span className="mono">{stored({ text: name })}</span>} mono>
              {stored(value)}
            </Fact>
          ))}
        </Facts>
        {headers.length > MAX_HEADERS && (
          <p className="muted">An export has the other {counted(headers.length - MAX_HEADERS, 'headers')}.</p>
        )}
      </Section>
      <Section title="Metadata">
        <Facts>
          <Fact label={`Published (${zone})`}>{formatTime(message.publishedAt, zone)}</Fact>
          <Fact label="Event time">{message.eventAt === null ? undefined : formatTime(message.eventAt, zone)}</Fact>
          <Fact label={capitalised(words.topic)} mono>
            {message.topic}
          </Fact>
          <Fact label="Value size">{valueSize === null ? undefined : counted(valueSize, 'bytes')}</Fact>
          <Fact label="State">{message.state}</Fact>
          <Fact label="Ordering key" mono>
            {stored(message.orderingKey)}
          </Fact>
          <Fact label="Schema version">{message.schemaVersion}</Fact>
          <Fact label="Rank" mono>
            {message.rank}
          </Fact>
          <Fact label="Producer" mono>
            {text(message.producer)}
          </Fact>
          <Fact label="Transaction" mono>
            {message.transactionId}
          </Fact>
          <Fact label="Subject" mono>
            {text(message.subject)}
          </Fact>
          {Object.entries(message.details ?? {}).map(([name, value]) => (
            <Fact
              key={name}
              label={capitalised(name.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`))}
            >
              {text(value)}
            </Fact>
          ))}
        </Facts>
      </Section>
    </>
  );
}

export function MessageDetail({
  connection,
  row,
  onClose,
  children,
}: {
  connection: string;
  row: MessageRow;
  onClose: () => void;
  /** What a kind of message adds, in place of the usual buttons. */
  children?: ReactNode;
}): ReactNode {
  const words = useVocabulary();
  const { topic, position, valueSize } = row;
  const { messageActions } = useSlots();
  const [wanted, setWanted] = useState<MessageRow>();
  const isHeldBack = row.truncated && (valueSize ?? 0) > FETCHED_UNASKED && wanted !== row;
  const uncommitted = row.state !== 'plain' && row.state !== 'committed';
  const fetched = useCall(
    'messages.get',
    row.truncated && !isHeldBack ? { connection, topic, position, uncommitted, publishedAt: row.publishedAt } : null,
  );
  const whole = row.truncated ? fetched.value : row;
  const message = whole ?? row;
  useActions([{ id: 'selection.clear', label: 'Close the message', menu: 'Topic', shortcut: 'Escape', run: onClose }]);

  return (
    <aside className="side-pane message-detail" aria-label="Message">
      <header className="row">
        <h2 className="mono ellipsis">{position}</h2>
        <IconButton
          icon={Copy}
          label={`Copy the ${words.position}`}
          onClick={() => copyText(position, words.position)}
        />
        <span className="grow" />
        <IconButton icon={X} label="Close the message" onClick={onClose} />
      </header>
      <Facts>
        <Fact label={row.key && 'text' in row.key && row.key.text === row.subject ? 'Subject' : 'Key'} mono>
          {stored(message.key)}
        </Fact>
        <Fact label="Decoded key" mono>
          {text(message.decodedKey)}
        </Fact>
        <Fact label="Message type" mono>
          {text(message.valueType)}
        </Fact>
      </Facts>
      {children}
      {message.decodeError !== undefined && (
        <Notice tone="danger">It could not be decoded: {message.decodeError}</Notice>
      )}
      {row.filterError !== undefined && <Notice tone="warning">The filter failed on it: {row.filterError}</Notice>}
      {message.unreadable !== undefined && (
        <Notice tone="warning">Its value cannot be read: {message.unreadable}</Notice>
      )}
      {whole && whole.unreadable === undefined && <ValueView message={whole} />}
      {fetched.failure && <FailureNotice failure={fetched.failure} onRetry={fetched.retry} />}
      {isHeldBack && <Button onClick={() => setWanted(row)}>Load the value ({formatSize(valueSize ?? 0)})</Button>}
      {!whole && !isHeldBack && !fetched.failure && <Loading what="Reading the whole message" />}
      <Metadata message={message} valueSize={valueSize} />
      {whole && !children && (
        <div className="row wrap">
          {messageActions.map((MessageAction, index) => (
            <MessageAction key={index} connection={connection} message={whole} />
          ))}
        </div>
      )}
    </aside>
  );
}
