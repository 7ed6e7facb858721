mod client;
mod project;
mod rejections;
mod serving;
mod skip;
