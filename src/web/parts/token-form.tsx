import type { JSX } from 'preact';
import { wasTokenRefused } from '../server/request.js';
import { keepToken, tokenIn } from '../server/token.js';
import { useStore } from '../store.js';

export function TokenForm(): JSX.Element {
  const wasRefused = useStore(wasTokenRefused);
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    keepToken(tokenIn(String(new FormData(event.target as HTMLFormElement).get('token'))));
  };
  return (
    <form class="card token" onSubmit={submit}>
      <h1>This tab needs a token</h1>
      {wasRefused && <p role="alert">The server refused the last token. It may have restarted with a new one.</p>}
      <label>
        Paste the link that dcapi serve printed, or its token.
        <input name="token" type="password" autocomplete="off" pattern="[ -~]+" required />
      </label>
      <button type="submit" class="primary">
        Open
      </button>
    </form>
  );
}
