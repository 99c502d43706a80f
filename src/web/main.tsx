import { render } from 'preact';
import { App } from './app.js';
import { takeTokenFromUrl } from './server/token.js';
import { followUrl } from './view.js';

function readUrl(): void {
  takeTokenFromUrl();
  followUrl();
}

readUrl();
addEventListener('hashchange', readUrl);
render(<App />, document.body);
