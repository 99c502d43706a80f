// Pages ask the same questions every few seconds. An answer is made again only if the units have changed.
import { Throttled } from './throttled.js';

const ANSWERS_KEPT = 50;

interface Answer<T> {
  throttled: Throttled<T>;
  version: string | undefined;
}

export class SharedAnswers<T> {
  readonly #answers = new Map<string, Answer<T>>();

  /** `version` stands for the data that `make` works on. */
  get(question: unknown[], version: string, make: () => Promise<T>): Promise<T> {
    const key = JSON.stringify(question);
    const answer = this.#answers.get(key) ?? { throttled: new Throttled<T>(), version: undefined };
    this.#answers.delete(key);
    this.#answers.set(key, answer);
    const [leastRecent = key] = this.#answers.keys();
    if (this.#answers.size > ANSWERS_KEPT) this.#answers.delete(leastRecent);
    const remake = async (): Promise<T> => {
      answer.version = undefined;
      const made = await make();
      answer.version = version;
      return made;
    };
    return answer.throttled.get(remake, answer.version !== version);
  }
}
