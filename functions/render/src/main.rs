use imgpress_render::Renderer;

fn main() -> anyhow::Result<()> {
    imgpress_imaging::child::serve_if_child();
    serve()
}

#[tokio::main(flavor = "current_thread")]
async fn serve() -> anyhow::Result<()> {
    let renderer = Renderer::new(&imgpress_ops::start_function()?)?;
    lambda_http::run(imgpress_render::router(renderer)).await.map_err(anyhow::Error::from_boxed)
}
