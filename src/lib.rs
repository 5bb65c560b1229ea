mod input;
mod model;
mod node_group;
mod settings;
mod source;
