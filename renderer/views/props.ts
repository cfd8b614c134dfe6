import type { Message } from '../../shared/model/message.ts';
import type { Part, TopicDescription } from '../../shared/model/topic.ts';

export interface TopicProps {
  connection: string;
  topic: TopicDescription;
}
export type PartProps = TopicProps & { part: Part };
export interface MessageProps {
  connection: string;
  message: Message;
}
