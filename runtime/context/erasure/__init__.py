"""The rules of /forget me: what is left of a chat without one member's words.

`wording` recognises the member's words in other text, `entries` rewrites the transcript, and
`records` the views and checkpoints. `runtime.chats.member_erasure` applies them.
"""
