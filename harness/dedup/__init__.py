"""Which bug a failure is. Nothing here starts a subject: experiments run through functions that the caller gives."""
