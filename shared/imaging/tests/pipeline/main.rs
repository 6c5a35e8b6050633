//! Tests of the pipeline through its public interface. `fixtures/generate.py` writes the fixture files, and
//! the tests generate their other inputs.

mod animation;
mod auto_quality;
mod card;
mod damage;
mod inputs;
mod limits;
mod outputs;
mod support;
